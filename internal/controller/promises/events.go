package promises

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/overrun"
)

// The reasons of the events.
const (
	reasonExceeded = "DiskPromiseExceeded"
	reasonEvicted  = "DiskPromiseEvicted"
	reasonBlocked  = "DiskPromiseEvictionBlocked"
)

// remindAfter renews an event before the API server drops it, after an hour.
const remindAfter = 30 * time.Minute

// told has, for each overrun that stands on a node, when it last got an event of each reason.
type told map[overrun.Key]map[string]time.Time

type reporter struct {
	events   events.EventRecorder
	standing prometheus.Gauge
	emitted  *prometheus.CounterVec
}

func newReporter(recorder events.EventRecorder) *reporter {
	r := &reporter{
		events: recorder,
		standing: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "kubestow_promise_overruns", Help: "Promises of disk that a pod has written past, on disks that are near their margin.",
		}),
		emitted: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_promise_events_total", Help: "Warnings, evictions and blocked evictions of such pods, by the reason of their event.",
		}, []string{"reason"}),
	}
	for _, reason := range []string{reasonExceeded, reasonEvicted, reasonBlocked} {
		r.emitted.WithLabelValues(reason)
	}
	return r
}

func (r *reporter) export(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(r.standing), registry.Register(r.emitted))
}

// warn replaces a node's overruns, and tells of those that are new.
func (r *reporter) warn(before told, findings []overrun.Finding) told {
	after := told{}
	for _, f := range findings {
		if after[f.Key()] = before[f.Key()]; after[f.Key()] == nil {
			after[f.Key()] = map[string]time.Time{}
		}
		r.remind(after, f, reasonExceeded, f.Outlook())
	}
	r.standing.Add(float64(len(after) - len(before)))
	return after
}

func (r *reporter) blocked(t told, f overrun.Finding, err error) {
	r.remind(t, f, reasonBlocked, "Its eviction is tried again with each report, as it failed: "+err.Error())
}

// evicted logs too, as the pod will soon be gone.
func (r *reporter) evicted(ctx context.Context, f overrun.Finding) {
	log.FromContext(ctx).Info("Evicted a pod that wrote past its promise", "pod", client.ObjectKeyFromObject(f.Pod), "facts", f.Facts())
	r.emit(f, reasonEvicted, f.Aftermath())
}

func (r *reporter) remind(t told, f overrun.Finding, reason, outcome string) {
	if last := t[f.Key()]; time.Since(last[reason]) >= remindAfter {
		last[reason] = time.Now()
		r.emit(f, reason, outcome)
	}
}

func (r *reporter) emit(f overrun.Finding, reason, outcome string) {
	r.emitted.WithLabelValues(reason).Inc()
	// The recorder takes events that differ only in their note for one, so the action names the pool.
	r.events.Eventf(f.Pod, nil, corev1.EventTypeWarning, reason, "Enforce-"+f.Pool, "%s %s", f.Facts(), outcome)
}
