package syncs

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

var gauges = []reconcile.Gauge[v1alpha1.SyncStatus]{{
	Name: "kubestow_sync_snapshots_failing", Help: "For a Sync with snapshots, 1 if the last try failed and else 0.",
	Value: func(s *v1alpha1.SyncStatus) (float64, bool) {
		c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionSnapshotted)
		return oneIf(c != nil && c.Status == metav1.ConditionFalse && c.Reason != reasonNoneYet), c != nil
	},
}}

// isContinuous reports whether lag is a fault. A listener cannot tell, as its sender has the trigger.
func isContinuous(spec *v1alpha1.SyncSpec) bool {
	return spec.Source.ClaimName != "" && spec.Trigger.Manual == "" && spec.Trigger.Schedule == "" && !asksForSnapshots(spec.Source) && !spec.Suspend
}

func oneIf(so bool) float64 {
	if so {
		return 1
	}
	return 0
}

var (
	failures = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_sync_failures_total", Help: "Movers of Syncs that failed, by cause.",
	}, []string{"reason"})
	snapshotResults = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_sync_snapshots_total", Help: "Snapshots that became good, and tries that failed, by cause.",
	}, []string{"result"})

	lastPassDesc     = describe("kubestow_sync_last_pass_timestamp_seconds", "When the last complete pass ended.")
	lagDesc          = describe("kubestow_sync_lag_seconds", "Age of the oldest change that the target may lack. It grows while no mover answers.")
	passesDesc       = describe("kubestow_sync_passes_total", "Complete passes of the latest mover.")
	bytesDesc        = describe("kubestow_sync_sent_bytes_total", "Bytes that the latest mover sent or received.")
	lastSnapshotDesc = describe("kubestow_sync_last_snapshot_timestamp_seconds", "When the newest good snapshot was taken.")
	continuousDesc   = describe("kubestow_sync_continuous", "1 if the Sync should send every change at once, and 0 if it is suspended, scheduled, manual or only listens.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"namespace", "sync"}, nil)
}

// collector gives the figures of each Sync, which are newer than those in its status.
type collector struct{ memories *moverrun.Memories[known] }

// Describe implements prometheus.Collector.
func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{lastPassDesc, lagDesc, passesDesc, bytesDesc, lastSnapshotDesc, continuousDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	for key, m := range c.memories.All() {
		m.Lock()
		r, snapshot, continuous := m.Known.latest.after(m.Known.recorded), m.Known.snapshots.last, m.Known.continuous
		m.Unlock()
		emit := func(desc *prometheus.Desc, valueType prometheus.ValueType, value float64) {
			out <- prometheus.MustNewConstMetric(desc, valueType, value, key.Namespace, key.Name)
		}
		emit(continuousDesc, prometheus.GaugeValue, oneIf(continuous))
		emit(passesDesc, prometheus.CounterValue, float64(r.passes))
		emit(bytesDesc, prometheus.CounterValue, float64(r.bytesSent))
		if !r.lastPass.IsZero() {
			emit(lastPassDesc, prometheus.GaugeValue, float64(r.lastPass.Unix()))
		}
		if time.Since(r.Answered) < 2*pace.Max {
			emit(lagDesc, prometheus.GaugeValue, r.lag.Seconds())
		} else if !r.behindSince.IsZero() {
			emit(lagDesc, prometheus.GaugeValue, time.Since(r.behindSince).Seconds())
		}
		if snapshot != nil {
			emit(lastSnapshotDesc, prometheus.GaugeValue, float64(snapshot.Time.Unix()))
		}
	}
}
