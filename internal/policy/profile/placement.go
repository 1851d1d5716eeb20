package profile

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stockTolerationSeconds is how long the API server lets a pod stay on a lost node.
const stockTolerationSeconds = 300

// addTolerations appends, since eviction goes by the first match and the pod's own must win.
func addTolerations(t *target) (changed bool) {
	wanted := make([]corev1.Toleration, len(t.settings.Tolerations))
	for i, w := range t.settings.Tolerations {
		wanted[i] = corev1.Toleration{
			Key: w.Key, Operator: w.Operator, Value: string(w.Value), Effect: w.Effect, TolerationSeconds: clonePointer(w.TolerationSeconds),
		}
	}
	spec := &t.pod.Spec
	count := len(spec.Tolerations)
	spec.Tolerations = slices.DeleteFunc(spec.Tolerations, func(own corev1.Toleration) bool { return givesWay(own, wanted) })
	changed = len(spec.Tolerations) < count

	for _, w := range wanted {
		if !slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool { return covers(own, w) }) {
			spec.Tolerations, changed = append(spec.Tolerations, w), true
		}
	}
	return changed
}

// givesWay reports whether a toleration is one of the API server's two, and
// would hide a different one of the Profile's.
func givesWay(own corev1.Toleration, wanted []corev1.Toleration) bool {
	if !isStock(own) || slices.ContainsFunc(wanted, func(w corev1.Toleration) bool { return isStock(w) && w.Key == own.Key }) {
		return false
	}
	taint := corev1.Toleration{Key: own.Key, Effect: own.Effect}
	return slices.ContainsFunc(wanted, func(w corev1.Toleration) bool { return covers(w, taint) })
}

func isStock(t corev1.Toleration) bool {
	return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) &&
		t.Operator == corev1.TolerationOpExists && t.Effect == corev1.TaintEffectNoExecute &&
		t.TolerationSeconds != nil && *t.TolerationSeconds == stockTolerationSeconds
}

// covers reports whether a matches every taint that b does.
func covers(a, b corev1.Toleration) bool {
	if a.Effect != "" && a.Effect != b.Effect {
		return false
	}
	if a.Operator == corev1.TolerationOpExists {
		return a.Key == "" || a.Key == b.Key
	}
	isEqual := func(t corev1.Toleration) bool { return t.Operator == "" || t.Operator == corev1.TolerationOpEqual }
	return isEqual(a) && isEqual(b) && a.Key == b.Key && a.Value == b.Value
}

// addNodeSelector leaves alone a pod that is tied to a node. Its data is there,
// and a selector could only keep it from running at all.
func addNodeSelector(t *target) (changed bool) {
	spec := &t.pod.Spec
	if len(t.settings.NodeSelector) == 0 || pinned(spec) {
		return false
	}
	for key, value := range t.settings.NodeSelector {
		if _, own := spec.NodeSelector[key]; own || requiresLabel(spec, key) {
			continue
		}
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key], changed = string(value), true
	}
	return changed
}

func pinned(spec *corev1.PodSpec) bool {
	if _, ok := spec.NodeSelector[corev1.LabelHostname]; ok || spec.NodeName != "" {
		return true
	}
	namesNode := func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField)
	}
	for _, term := range requiredNodeTerms(spec) {
		if slices.ContainsFunc(term.MatchExpressions, namesNode) || slices.ContainsFunc(term.MatchFields, namesNode) {
			return true
		}
	}
	return spec.Affinity != nil && spec.Affinity.PodAffinity != nil &&
		slices.ContainsFunc(spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}

// requiresLabel reports whether the pod's node affinity has its own say on a label.
func requiresLabel(spec *corev1.PodSpec, key string) bool {
	return slices.ContainsFunc(requiredNodeTerms(spec), func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key })
	})
}

func requiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}
