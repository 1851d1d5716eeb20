package imports

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// gauges leave out finished Imports, which a cluster may keep by the thousand.
var gauges = []reconcile.Gauge[v1alpha1.ImportStatus]{
	{
		Name: "kubestow_import_attempts", Help: "Attempts that an unfinished Import has begun.",
		Value: func(s *v1alpha1.ImportStatus) (float64, bool) { return float64(s.Attempts), s.CompletionTime == nil },
	},
	{
		Name: "kubestow_import_done_bytes", Help: "Bytes that an unfinished Import has fetched.",
		Value: func(s *v1alpha1.ImportStatus) (float64, bool) { return float64(s.BytesDone), s.CompletionTime == nil },
	},
	{
		Name: "kubestow_import_size_bytes", Help: "Bytes that an unfinished Import has to fetch in all, if that is known.",
		Value: func(s *v1alpha1.ImportStatus) (float64, bool) {
			return float64(s.BytesTotal), s.CompletionTime == nil && s.BytesTotal > 0
		},
	},
}

var (
	registered = promauto.With(metrics.Registry)

	failures = registered.NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_import_failures_total", Help: "Attempts of Imports that failed, by cause.",
	}, []string{"reason"})
	completions = registered.NewCounter(prometheus.CounterOpts{
		Name: "kubestow_import_completions_total", Help: "Imports that filled their claims.",
	})
	importedBytes = registered.NewCounter(prometheus.CounterOpts{
		Name: "kubestow_import_bytes_total", Help: "Bytes that finished Imports put in their claims.",
	})
	released = registered.NewCounter(prometheus.CounterOpts{
		Name: "kubestow_import_released_pods_total", Help: "Pods from which the scheduling gate kubestow.io/import was removed.",
	})
)
