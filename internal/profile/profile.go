// Package profile decides what a Profile means: the built-in values behind the
// fields that it leaves out, and the changes that it makes to a pod.
package profile

import (
	"cmp"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Effective returns a Profile's settings with the built-in values filled in. A
// nil Profile gives the built-in default. The result shares its lists, maps and
// pointers with p, which may come from a cache, so it is only for reading.
func Effective(p *v1alpha1.Profile) v1alpha1.ProfileSpec {
	var spec v1alpha1.ProfileSpec
	if p != nil {
		spec = p.Spec
	}
	spec.Mode = cmp.Or(spec.Mode, v1alpha1.ModeEnforce)
	spec.Scheduling.SchedulerName = cmp.Or(spec.Scheduling.SchedulerName, v1alpha1.DefaultSchedulerName)
	spec.Scheduling.Pods = cmp.Or(spec.Scheduling.Pods, v1alpha1.PodsStorage)
	return spec
}
