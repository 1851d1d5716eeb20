package profile

import (
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"
)

// PriorityClass returns the class of that name, or nil.
func (f Facts) PriorityClass(name string) *schedulingv1.PriorityClass {
	if i := slices.IndexFunc(f.PriorityClasses, func(c schedulingv1.PriorityClass) bool { return c.Name == name }); i >= 0 {
		return &f.PriorityClasses[i]
	}
	return nil
}

// PriorityOpen reports whether a pod of that class has left the choice open. The
// API server fills in the cluster's default before admission, so that counts as no choice.
func (f Facts) PriorityOpen(class string) bool {
	current := f.PriorityClass(class)
	return class == "" || current != nil && current.GlobalDefault
}

// defaultPriority skips a class that does not exist, which would get the pod refused.
func defaultPriority(t *target) bool {
	spec := &t.pod.Spec
	class := t.facts.PriorityClass(t.settings.PriorityClassName)
	if class == nil || spec.PriorityClassName == class.Name || !t.facts.PriorityOpen(spec.PriorityClassName) {
		return false
	}
	// The API server has derived the other two fields from the old class, and refuses
	// a mismatch. Clearing them is not enough: after the last round of webhooks,
	// nothing would fill them in again.
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), clonePointer(class.PreemptionPolicy)
	return true
}
