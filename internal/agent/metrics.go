package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"kubestow.io/kubestow/api/v1alpha1"
)

// metrics have no label for pods or volumes, so the configuration bounds their number.
type metrics struct {
	capacity, free, margin, freeInodes, measured *prometheus.GaugeVec
	reports, walkErrors                          *prometheus.CounterVec
	walkSeconds                                  *prometheus.HistogramVec
	reportErrors, summaryErrors                  prometheus.Counter
	lastReport                                   prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) *metrics {
	const prefix = "kubestow_agent_"
	with, byPool := promauto.With(registry), []string{"pool"}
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
		reports:       with.NewCounterVec(counter("reports_total", "NodeDisk reports written, by reason."), []string{"reason"}),
		reportErrors:  with.NewCounter(counter("report_errors_total", "NodeDisk reports that could not be written.")),
		summaryErrors: with.NewCounter(counter("kubelet_summary_errors_total", "Failed reads of kubelet's summary.")),
		walkErrors:    with.NewCounterVec(counter("walk_errors_total", "Walks that did not see every file."), byPool),
		walkSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "walk_duration_seconds", Help: "Duration of directory walks, pauses included.",
			Buckets: []float64{0.001, 0.01, 0.1, 1, 10, 60, 300},
		}, byPool),
		lastReport: with.NewGauge(prometheus.GaugeOpts{
			Name: prefix + "last_report_timestamp_seconds", Help: "When a NodeDisk report was last written.",
		}),
	}
}

func (m *metrics) walked(pool string, took time.Duration, err error) {
	m.walkSeconds.WithLabelValues(pool).Observe(took.Seconds())
	if failures := m.walkErrors.WithLabelValues(pool); err != nil {
		failures.Inc()
	}
}

func (m *metrics) observe(status v1alpha1.NodeDiskStatus) {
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
