package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// watch shows changes until ctx ends. A busy cluster costs ten redraws a second at most.
func (s scope) watch(ctx context.Context, c *cluster.Client, listed []*transfer.Status, to display) error {
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stores, refused := []*store{}, make(chan error, len(examples))
	for _, kind := range s.kinds() {
		latest := newStore(s, c.Now)
		for _, t := range listed {
			if t.Kind == kind {
				latest.transfers[t.UID] = t
			}
		}
		stores = append(stores, latest)
		watches.Go(func() { refused <- c.Watch(ctx, examples[kind], s.namespace, s.selector, latest, latest.unreachable) })
	}
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for drawn := (time.Time{}); ; {
		// Ages move on while nothing else does.
		due := time.Since(drawn) >= time.Second
		for _, latest := range stores {
			due = latest.changed.Swap(false) || due
		}
		if due {
			if err := draw(to, stores, c.Now()); err != nil {
				return err
			}
			drawn = time.Now()
		}
		select {
		case err := <-refused:
			return err
		case <-tick.C:
		}
	}
}

func draw(to display, stores []*store, now time.Time) error {
	var all []*transfer.Status
	var trouble string
	for _, latest := range stores {
		transfers, why := latest.snapshot(now)
		all, trouble = append(all, transfers...), cmp.Or(trouble, why)
	}
	slices.SortFunc(all, transfer.Compare)
	return to.show(all, trouble, now)
}

// A store has the latest of one kind, as a reflector reports it.
type store struct {
	scope   scope
	now     func() time.Time
	changed atomic.Bool

	mu        sync.Mutex
	transfers map[types.UID]*transfer.Status
	// trouble says why the kind cannot be read at present.
	trouble string
}

func newStore(s scope, now func() time.Time) *store {
	return &store{scope: s, now: now, transfers: map[types.UID]*transfer.Status{}}
}

func (s *store) change(apply func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.changed.Store(true)
	return nil
}

// put takes the rate from what earlier has of the same object.
func (s *store) put(t *transfer.Status, earlier map[types.UID]*transfer.Status) {
	if old := earlier[t.UID]; old != nil {
		updateRate(t, old, s.now())
	}
	if s.scope.has(t) {
		s.transfers[t.UID] = t
	}
}

func (s *store) Add(object any) error { return s.Update(object) }
func (s *store) Resync() error        { return nil }

func (s *store) Update(object any) error {
	return s.change(func() { s.put(transfer.StatusOf(object.(runtime.Object)), s.transfers) })
}

func (s *store) Delete(object any) error {
	return s.change(func() { delete(s.transfers, object.(metav1.Object).GetUID()) })
}

func (s *store) Replace(objects []any, _ string) error {
	return s.change(func() {
		earlier := s.transfers
		s.transfers, s.trouble = map[types.UID]*transfer.Status{}, ""
		for _, object := range objects {
			s.put(transfer.StatusOf(object.(runtime.Object)), earlier)
		}
	})
}

func (s *store) unreachable(err error) { _ = s.change(func() { s.trouble = cluster.WhyUnread(err) }) }

// snapshot returns copies, without the rates that have grown old.
func (s *store) snapshot(now time.Time) (all []*transfer.Status, trouble string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.transfers {
		shown := *t
		if now.Sub(t.Measured) > rateLasts {
			shown.Rate = nil
		}
		all = append(all, &shown)
	}
	return all, s.trouble
}
