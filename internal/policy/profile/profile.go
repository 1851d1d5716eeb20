// Package profile decides what a Profile means: the built-in values behind the
// fields that it leaves out, and the changes that it makes to a pod.
package profile

import (
	"cmp"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/podintent"
)

const defaultFailoverAfter = 10 * time.Second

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
	pauses := &spec.Importer.Retry
	// A built-in value gives way to the Profile's value for the other field.
	if pauses.MaxBackoff.Duration == 0 {
		pauses.MaxBackoff.Duration = max(backoff.DefaultMax, pauses.InitialBackoff.Duration)
	}
	if pauses.InitialBackoff.Duration == 0 {
		pauses.InitialBackoff.Duration = min(backoff.DefaultInitial, pauses.MaxBackoff.Duration)
	}
	if spec.Fencing != nil {
		spec.Fencing = effectiveFencing(*spec.Fencing)
	}
	return spec
}

func effectiveFencing(f v1alpha1.Fencing) *v1alpha1.Fencing {
	if f.PodSelector == nil {
		f.PodSelector = &v1alpha1.PodSelector{MatchLabels: map[string]v1alpha1.LabelValue{v1alpha1.LabelFailover: "true"}}
	}
	f.FailoverAfter.Duration = cmp.Or(f.FailoverAfter.Duration, defaultFailoverAfter)
	return &f
}

// Bandwidth is a role's limit in bytes per second, or 0 if it has none.
func Bandwidth(settings *v1alpha1.MoverSettings) int64 {
	if settings.BandwidthLimit == nil {
		return 0
	}
	return podintent.QuantityBytes(*settings.BandwidthLimit)
}
