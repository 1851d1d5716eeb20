package measure

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"kubestow.io/kubestow/api/v1alpha1"
)

// metrics have no label for pods or volumes, so the configuration bounds their number.
type metrics struct {
	capacity, free, margin, freeInodes, measured *prometheus.GaugeVec
	copies, copyBytes                            *prometheus.GaugeVec
	walkErrors                                   *prometheus.CounterVec
	walkSeconds                                  *prometheus.HistogramVec
	summaryErrors                                prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) *metrics {
	const prefix = "kubestow_agent_"
	with, byPool, byState := promauto.With(registry), []string{"pool"}, []string{"state"}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, byPool)
	}
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help}
	}
	return &metrics{
		capacity:      gauge("pool_capacity_bytes", "Size of the pool's cap, or else of its filesystem."),
		free:          gauge("pool_free_bytes", "Bytes that both the pool's cap and its filesystem still allow."),
		margin:        gauge("pool_margin_bytes", "Bytes of the pool that must stay free."),
		freeInodes:    gauge("pool_free_inodes", "Unused inodes on the pool's filesystem."),
		measured:      gauge("pool_measured", "1 if the pool could be measured, 0 if not."),
		summaryErrors: with.NewCounter(counter("kubelet_summary_errors_total", "Failed reads of kubelet's summary.")),
		walkErrors:    with.NewCounterVec(counter("walk_errors_total", "Walks that did not see every file."), byPool),
		walkSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "walk_duration_seconds", Help: "Duration of directory walks, pauses included.",
			Buckets: []float64{0.001, 0.01, 0.1, 1, 10, 60, 300},
		}, byPool),
		copies: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: prefix + "dataset_copies", Help: "Copies of Datasets on the node, by state.",
		}, byState),
		copyBytes: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: prefix + "dataset_bytes", Help: "Bytes in the node's copies of Datasets, by state. A shared file counts once.",
		}, byState),
	}
}

func (m *metrics) walked(pool string, took time.Duration, err error) {
	m.walkSeconds.WithLabelValues(pool).Observe(took.Seconds())
	if failures := m.walkErrors.WithLabelValues(pool); err != nil {
		failures.Inc()
	}
}

func (m *metrics) observe(status v1alpha1.NodeDiskStatus) {
	m.observeCopies(status.Datasets)
	for _, fs := range status.Filesystems {
		for _, pool := range fs.Pools {
			space := poolSpace(fs, pool)
			m.measured.WithLabelValues(pool.Name).Set(1)
			m.capacity.WithLabelValues(pool.Name).Set(float64(space.CapacityBytes))
			m.free.WithLabelValues(pool.Name).Set(float64(space.FreeBytes))
			m.margin.WithLabelValues(pool.Name).Set(float64(space.MarginBytes))
			if fs.Inodes != nil {
				m.freeInodes.WithLabelValues(pool.Name).Set(float64(fs.Inodes.Free))
			}
		}
	}
	for _, problem := range status.Problems {
		m.measured.WithLabelValues(problem.Pool).Set(0)
		for _, stale := range []*prometheus.GaugeVec{m.capacity, m.free, m.margin, m.freeInodes} {
			stale.DeleteLabelValues(problem.Pool)
		}
	}
}

// observeCopies has no series while the copies are unknown, which is not the same as none.
func (m *metrics) observeCopies(datasets *v1alpha1.NodeDatasets) {
	if datasets == nil {
		m.copies.Reset()
		m.copyBytes.Reset()
		return
	}
	for _, state := range []v1alpha1.NodeCopyState{
		v1alpha1.NodeCopyPartial, v1alpha1.NodeCopyFilled, v1alpha1.NodeCopyPublished, v1alpha1.NodeCopyDamaged, v1alpha1.NodeCopyRemoving,
	} {
		var count, bytes int64
		for _, c := range datasets.Copies {
			if c.State == state {
				count, bytes = count+1, bytes+max(0, c.Bytes-c.SharedBytes)
			}
		}
		m.copies.WithLabelValues(string(state)).Set(float64(count))
		m.copyBytes.WithLabelValues(string(state)).Set(float64(bytes))
	}
}
