package profile

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// amounts are a request and a limit of one resource. Either may be absent.
type amounts struct{ request, limit *resource.Quantity }

func amountsOf(name corev1.ResourceName, requests, limits corev1.ResourceList) (a amounts) {
	if q, ok := requests[name]; ok {
		a.request = &q
	}
	if q, ok := limits[name]; ok {
		a.limit = &q
	}
	return a
}

func (a amounts) or(b amounts) amounts {
	if a.request == nil {
		a.request = b.request
	}
	if a.limit == nil {
		a.limit = b.limit
	}
	return a
}

func defaultResources(t *target, c *corev1.Container) bool {
	requests, limits := &t.settings.Resources.Requests, &t.settings.Resources.Limits
	changed := defaultResource(t, c, corev1.ResourceEphemeralStorage, amounts{requests.EphemeralStorage, limits.EphemeralStorage})
	// A pod with a budget of its own has chosen, and its containers must fit inside that.
	if own := t.pod.Spec.Resources; own != nil && len(own.Requests)+len(own.Limits) > 0 {
		return changed
	}
	cpu := defaultResource(t, c, corev1.ResourceCPU, amounts{requests.CPU, limits.CPU})
	memory := defaultResource(t, c, corev1.ResourceMemory, amounts{requests.Memory, limits.Memory})
	return changed || cpu || memory
}

// defaultResource ranks the container's own amounts first, then the Profile's,
// then a LimitRange's defaults. It never leaves a request above a limit.
func defaultResource(t *target, c *corev1.Container, name corev1.ResourceName, wanted amounts) bool {
	if wanted == (amounts{}) {
		return false
	}
	current := amountsOf(name, c.Resources.Requests, c.Resources.Limits)
	own := current
	if filledByLimitRange(t.pod, c.Name, name, "request") {
		own.request = nil
	}
	if filledByLimitRange(t.pod, c.Name, name, "limit") {
		own.limit = nil
	}
	// To Kubernetes a limit with no request is both.
	if own.limit != nil {
		return false
	}

	result := own.or(wanted).or(current).or(limitRangeDefaults(t.facts.LimitRanges, name))
	if result.request != nil && result.limit != nil && compare(result.request, result.limit) > 0 {
		switch {
		case own.request == nil:
			result.request = result.limit
		case wanted.limit != nil:
			result.limit = result.request
		}
	}
	if !withinLimitRanges(t.facts.LimitRanges, name, result) {
		return false
	}
	request, limit := setAmount(&c.Resources.Requests, name, result.request), setAmount(&c.Resources.Limits, name, result.limit)
	return request || limit
}

func setAmount(list *corev1.ResourceList, name corev1.ResourceName, amount *resource.Quantity) bool {
	if current, ok := (*list)[name]; amount == nil || ok && compare(&current, amount) == 0 {
		return false
	}
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	(*list)[name] = amount.DeepCopy()
	return true
}

// compare works on copies, because Cmp can rewrite its operands and these are shared.
func compare(a, b *resource.Quantity) int {
	copied := a.DeepCopy()
	return copied.Cmp(b.DeepCopy())
}
