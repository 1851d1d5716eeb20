// Package rejections lets a scheduler plugin find and count its own refusals
// after a pod has failed to fit anywhere.
package rejections

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	fwk "k8s.io/kube-scheduler/framework"
)

// NewCounter returns the plugin's share of the rejections metric, with every
// reason at zero.
func NewCounter[R ~string](plugin string, reasons ...R) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name:        "kubestow_scheduler_rejections_total",
		Help:        "Failed scheduling attempts in which the plugin refused at least one node for this reason.",
		ConstLabels: prometheus.Labels{"plugin": plugin},
	}, []string{"reason"})
	for _, reason := range reasons {
		counter.WithLabelValues(string(reason))
	}
	return counter
}

// By yields the nodes that passed every filter before the plugin's, and failed that one.
func By(plugin string, nodes []fwk.NodeInfo, statuses fwk.NodeToStatusReader) iter.Seq[fwk.NodeInfo] {
	return func(yield func(fwk.NodeInfo) bool) {
		for _, node := range nodes {
			if status := statuses.Get(node.Node().Name); status != nil && status.Plugin() == plugin && !yield(node) {
				return
			}
		}
	}
}
