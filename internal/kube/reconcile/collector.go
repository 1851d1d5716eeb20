package reconcile

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// A Gauge is a figure of each object of a kind, as of the last pass over it.
// Its labels are the namespace, and the name under the label that NewReporter is given.
type Gauge[S any] struct {
	Name, Help string
	// Value gets the status that the pass found. It returns false to leave the object out.
	Value func(*S) (float64, bool)
}

// collector keeps the last outcome of every object of one kind, for its metrics.
// It takes nothing from a stored status, so every label comes from this process.
type collector struct {
	objects, notReady *prometheus.Desc
	// uidOf gives the UID that the cache has under a name, or none.
	uidOf func(context.Context, types.NamespacedName) types.UID

	mu      sync.Mutex
	leading bool
	entries map[types.NamespacedName]entry
}

type entry struct {
	uid     types.UID
	state   State
	reason  string
	figures []figure
}

type figure struct {
	desc  *prometheus.Desc
	value float64
}

func newCollector(kind string, uidOf func(context.Context, types.NamespacedName) types.UID) *collector {
	ofKind := prometheus.Labels{"kind": kind}
	return &collector{
		objects: prometheus.NewDesc("kubestow_objects", "Objects by their kind, and the state that the last pass found.", []string{"state"}, ofKind),
		notReady: prometheus.NewDesc("kubestow_object_not_ready", "1 for each object that is not ready, with its state and the reason.",
			[]string{"namespace", "name", "state", "reason"}, ofKind),
		uidOf: uidOf, entries: map[types.NamespacedName]entry{},
	}
}

// record looks at the cache last, as a pass may end after its object's deletion was handled.
func (c *collector) record(ctx context.Context, key types.NamespacedName, e entry) {
	c.mu.Lock()
	c.entries[key] = e
	c.mu.Unlock()
	c.prune(ctx, key)
}

// prune forgets an object that is gone, or whose name another has taken.
func (c *collector) prune(ctx context.Context, key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, known := c.entries[key]; known && e.uid != c.uidOf(ctx, key) {
		delete(c.entries, key)
	}
}

// lead reports until ctx ends. Deletions must reach prune from before it is called.
func (c *collector) lead(ctx context.Context) {
	c.mu.Lock()
	c.leading = true
	earlier := slices.Collect(maps.Keys(c.entries))
	c.mu.Unlock()
	for _, key := range earlier {
		c.prune(ctx, key)
	}
	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leading = false
}

// Describe implements prometheus.Collector. It names nothing, as the figures differ by kind.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. A replica that does not lead knows nothing, and so says nothing.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	leading, entries := c.leading, maps.Clone(c.entries)
	c.mu.Unlock()
	if !leading {
		return
	}
	var counts [StateStalled + 1]int
	for key, e := range entries {
		counts[e.state]++
		// Finished Imports pile up, so a ready object costs no series here.
		if e.state != StateReady {
			out <- prometheus.MustNewConstMetric(c.notReady, prometheus.GaugeValue, 1, key.Namespace, key.Name, e.state.String(), e.reason)
		}
		for _, f := range e.figures {
			out <- prometheus.MustNewConstMetric(f.desc, prometheus.GaugeValue, f.value, key.Namespace, key.Name)
		}
	}
	for state, count := range counts {
		out <- prometheus.MustNewConstMetric(c.objects, prometheus.GaugeValue, float64(count), State(state).String())
	}
}
