package sidecar

import (
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

var gauges = []reconcile.Gauge[v1alpha1.OnDemandSidecarStatus]{
	{
		Name: "kubestow_sidecar_demand", Help: "Objects that ask for an OnDemandSidecar, if that is known.",
		Value: func(s *v1alpha1.OnDemandSidecarStatus) (float64, bool) {
			return float64(ptr.Deref(s.Demand, 0)), s.Demand != nil
		},
	},
	{
		Name: "kubestow_sidecar_target_pods", Help: "Pods that an OnDemandSidecar selects.",
		Value: func(s *v1alpha1.OnDemandSidecarStatus) (float64, bool) { return float64(s.TargetPods), true },
	},
	{
		Name: "kubestow_sidecar_running_pods", Help: "Selected pods that are ready, with the sidecar running.",
		Value: func(s *v1alpha1.OnDemandSidecarStatus) (float64, bool) { return float64(s.RunningPods), true },
	},
}
