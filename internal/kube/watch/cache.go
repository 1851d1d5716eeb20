// Package watch is how KubeStow's code follows objects to keep an index of its own.
//
// Where the process has an informer of the kind anyway, attach a Handler to it.
// Otherwise Start a Cache, which is client-go's Reflector with a transform. It
// differs from an informer in what a controller needs that acts on absence: it says
// when its items are not current, where an informer goes on serving the last it saw.
package watch

import (
	"context"
	"errors"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// ErrListing means that the items are on their way.
var ErrListing = errors.New("still listing")

// Items are what is kept of each object, by its namespace and name.
type Items[V any] = map[types.NamespacedName]V

// Source says which objects to follow, and what to keep of each.
type Source[T Object, V any] struct {
	Client Client
	// Transform reduces an object as it arrives, so that a collection is never in
	// memory whole. previous is its last item, or zero.
	Transform func(object T, previous V) V

	// Observer is optional.
	Observer Observer[V]
	// Changed is optional, and must not block. It is called whenever Read would give news.
	Changed func()
	// Same reports whether going from one item to the other is no news. Without it, all is news.
	Same func(a, b V) bool
}

// Observer is for keeping an index, with no look at all items when one changes.
// It is called in order, on the cache's goroutine.
type Observer[V any] interface {
	// Replace gives all items, which it must not keep or change, or why they are no longer current.
	Replace(items Items[V], err error)
	// Update tells of every change, news or not. An item is zero where there is no object.
	Update(name types.NamespacedName, before, after V)
}

// Cache has the items of one Source.
type Cache[V any] struct {
	stop     context.CancelFunc
	observer Observer[V]
	changed  func()
	// settled is closed once the first listing has an outcome.
	settled chan struct{}
	settle  func()

	// Only the cache's goroutine writes these, so it reads them unlocked.
	mu    sync.Mutex
	items Items[V]
	err   error
}

// Start follows the source until ctx ends or Stop is called.
func Start[T Object, V any](ctx context.Context, source Source[T, V]) *Cache[V] {
	c := &Cache[V]{observer: source.Observer, changed: source.Changed, settled: make(chan struct{}), err: ErrListing}
	c.settle = sync.OnceFunc(func() { close(c.settled) })
	if c.changed == nil {
		c.changed = func() {}
	}
	ctx, c.stop = context.WithCancel(ctx)
	go store[T, V]{source, c}.run(ctx)
	return c
}

// Stop ends the watch.
func (c *Cache[V]) Stop() { c.stop() }

// Read returns a copy of the items, or why they are not current. It waits for
// the outcome of the first listing, but no longer than ctx lasts.
func (c *Cache[V]) Read(ctx context.Context) (Items[V], error) {
	select {
	case <-c.settled:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.items), c.err
}

func (c *Cache[V]) replace(items Items[V], err error) {
	c.mu.Lock()
	c.items, c.err = items, err
	c.mu.Unlock()
	if c.observer != nil {
		c.observer.Replace(items, err)
	}
	c.settle()
	c.changed()
}

func (c *Cache[V]) update(name types.NamespacedName, after V, exists bool) {
	before := c.items[name]
	c.mu.Lock()
	if exists {
		c.items[name] = after
	} else {
		delete(c.items, name)
	}
	c.mu.Unlock()
	if c.observer != nil {
		c.observer.Update(name, before, after)
	}
}
