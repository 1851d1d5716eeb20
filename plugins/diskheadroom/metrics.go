package diskheadroom

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	headroomDesc = prometheus.NewDesc("kubestow_scheduler_headroom_bytes",
		"Bytes that can still be promised in a pool. Negative past the margin.", []string{"node", "pool"}, nil)
	promisedDesc = prometheus.NewDesc("kubestow_scheduler_promised_bytes",
		"Bytes promised and not yet written, on the filesystem or cap that limits the pool.", []string{"node", "pool"}, nil)
)

// collector reads the ledger when scraped, so cycles pay nothing for the gauges
// and a deleted node's series go with it.
type collector struct{ tracker *tracker }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	descs <- headroomDesc
	descs <- promisedDesc
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	c.tracker.mu.RLock()
	budgets := maps.Collect(c.tracker.ledger.Budgets())
	c.tracker.mu.RUnlock()
	for node, budget := range budgets {
		for _, pool := range budget.Pools() {
			limit := budget.Tightest(pool)
			metrics <- prometheus.MustNewConstMetric(headroomDesc, prometheus.GaugeValue, float64(limit.Headroom()), node, pool)
			metrics <- prometheus.MustNewConstMetric(promisedDesc, prometheus.GaugeValue, float64(limit.PromisedBytes), node, pool)
		}
	}
}
