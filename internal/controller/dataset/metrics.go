package dataset

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

var gauges = []reconcile.Gauge[v1alpha1.DatasetStatus]{
	{
		Name: "kubestow_dataset_wanted_copies", Help: "Copies that a Dataset should have.",
		Value: func(s *v1alpha1.DatasetStatus) (float64, bool) { return float64(s.Replicas), true },
	},
	{
		Name: "kubestow_dataset_ready_copies", Help: "Verified copies that a Dataset has on ready nodes.",
		Value: func(s *v1alpha1.DatasetStatus) (float64, bool) { return float64(s.ReadyReplicas), true },
	},
	{
		Name: "kubestow_dataset_attempts", Help: "Attempts that a Dataset has begun, as in its status.",
		Value: func(s *v1alpha1.DatasetStatus) (float64, bool) { return float64(s.Attempts), true },
	},
}

var failures = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "kubestow_dataset_failures_total", Help: "Copies of Datasets that failed or were found damaged, by cause.",
}, []string{"reason"})
