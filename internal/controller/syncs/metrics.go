package syncs

import (
	"errors"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"kubestow.io/kubestow/api/v1alpha1"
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
	return spec.Source.ClaimName != "" && spec.Trigger.Manual == "" && spec.Trigger.Schedule == "" && !spec.Suspend
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// counters also collects the figures of each Sync.
type counters struct {
	failures, snapshots                                    *prometheus.CounterVec
	lastPass, lag, passes, bytes, lastSnapshot, continuous *prometheus.Desc
	memories                                               *memories
}

func newCounters(memories *memories) (*counters, error) {
	describe := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"namespace", "sync"}, nil)
	}
	c := &counters{
		memories: memories,
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_sync_failures_total", Help: "Movers of Syncs that failed, by cause.",
		}, []string{"reason"}),
		snapshots: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_sync_snapshots_total", Help: "Snapshots that became good, and tries that failed, by cause.",
		}, []string{"result"}),
		lastPass:     describe("kubestow_sync_last_pass_timestamp_seconds", "When the last complete pass ended."),
		lag:          describe("kubestow_sync_lag_seconds", "Age of the oldest change that the target may lack. It grows while no mover answers."),
		passes:       describe("kubestow_sync_passes_total", "Complete passes of the latest mover."),
		bytes:        describe("kubestow_sync_sent_bytes_total", "Bytes that the latest mover sent or received."),
		lastSnapshot: describe("kubestow_sync_last_snapshot_timestamp_seconds", "When the newest good snapshot was taken."),
		continuous:   describe("kubestow_sync_continuous", "1 if the Sync should send every change at once, and 0 if it is suspended, scheduled, manual or only listens."),
	}
	r := metrics.Registry
	return c, errors.Join(r.Register(c.failures), r.Register(c.snapshots), r.Register(c))
}

// Describe implements prometheus.Collector.
func (c *counters) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.lastPass, c.lag, c.passes, c.bytes, c.lastSnapshot, c.continuous} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *counters) Collect(out chan<- prometheus.Metric) {
	c.memories.mu.Lock()
	all := maps.Clone(c.memories.all)
	c.memories.mu.Unlock()
	for key, m := range all {
		m.mu.Lock()
		r, snapshot, continuous := m.latest, m.snapshots.last, m.continuous
		m.mu.Unlock()
		emit := func(desc *prometheus.Desc, valueType prometheus.ValueType, value float64) {
			out <- prometheus.MustNewConstMetric(desc, valueType, value, key.Namespace, key.Name)
		}
		emit(c.continuous, prometheus.GaugeValue, oneIf(continuous))
		emit(c.passes, prometheus.CounterValue, float64(r.passes))
		emit(c.bytes, prometheus.CounterValue, float64(r.bytesSent))
		if !r.lastPass.IsZero() {
			emit(c.lastPass, prometheus.GaugeValue, float64(r.lastPass.Unix()))
		}
		if time.Since(r.answered) < 2*maxPoll {
			emit(c.lag, prometheus.GaugeValue, r.lag.Seconds())
		} else if !r.behindSince.IsZero() {
			emit(c.lag, prometheus.GaugeValue, time.Since(r.behindSince).Seconds())
		}
		if snapshot != nil {
			emit(c.lastSnapshot, prometheus.GaugeValue, float64(snapshot.Time.Unix()))
		}
	}
}
