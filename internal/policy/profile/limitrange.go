package profile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// limitRangerAnnotation is where the API server lists what it took from a LimitRange:
// "LimitRanger plugin set: cpu, memory request for container a; cpu limit for init container b".
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

// HasLimitRangeDefaults reports whether a pod shows that its namespace has a LimitRange.
func HasLimitRangeDefaults(pod *corev1.Pod) bool {
	return pod.Annotations[limitRangerAnnotation] != ""
}

// filledByLimitRange reports whether a container's "request" or "limit" is not its own.
func filledByLimitRange(pod *corev1.Pod, container string, name corev1.ResourceName, kind string) bool {
	entries, ok := strings.CutPrefix(pod.Annotations[limitRangerAnnotation], "LimitRanger plugin set: ")
	if !ok {
		return false
	}
	for entry := range strings.SplitSeq(entries, "; ") {
		names, whose, found := strings.Cut(entry, " "+kind+" for ")
		if found && strings.TrimPrefix(whose, "init ") == "container "+container {
			return slices.Contains(strings.Split(names, ", "), string(name))
		}
	}
	return false
}

// limitRangeDefaults are what the API server will give a container that has not been through it yet.
func limitRangeDefaults(ranges []corev1.LimitRange, name corev1.ResourceName) (defaults amounts) {
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				defaults = defaults.or(amountsOf(name, item.DefaultRequest, item.Default))
			}
		}
	}
	return defaults
}

// withinLimitRanges reports whether a container is sure to be admitted with the
// amounts. Under a bound on the whole pod it cannot be: others may yet add containers.
func withinLimitRanges(ranges []corev1.LimitRange, name corev1.ResourceName, a amounts) bool {
	a = a.or(amounts{request: a.limit})
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			least, hasLeast := item.Min[name]
			most, hasMost := item.Max[name]
			ratio, hasRatio := item.MaxLimitRequestRatio[name]
			switch {
			case item.Type == corev1.LimitTypePod && (hasLeast || hasMost || hasRatio):
				return false
			case item.Type != corev1.LimitTypeContainer:
			case hasLeast && compare(a.request, &least) < 0,
				hasMost && (a.limit == nil || compare(a.limit, &most) > 0),
				hasRatio && (a.limit == nil || a.request.IsZero() ||
					a.limit.AsApproximateFloat64() > a.request.AsApproximateFloat64()*ratio.AsApproximateFloat64()):
				return false
			}
		}
	}
	return true
}
