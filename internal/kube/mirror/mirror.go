// Package mirror follows a collection of API objects, and keeps only a small
// record of each.
//
// It differs from an informer in the two ways that a controller needs which acts
// on absence. It says when its records are not current, where an informer goes on
// serving the last that it saw. And it never holds more than a page of whole objects.
package mirror

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
	// watchTimeout bounds how long a watch outlives its permission, or a dead connection.
	watchTimeout = 5 * time.Minute
	minPause     = 500 * time.Millisecond
	maxPause     = 10 * time.Second
)

// ErrListing means that the records are on their way.
var ErrListing = errors.New("still listing")

// Collection is what client-go's typed and dynamic clients have in common.
type Collection[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Source says what to follow, and what to keep of it.
type Source[L runtime.Object, R any] struct {
	// Open finds the collection. It is called again after every failure.
	Open func(context.Context) (Collection[L], error)
	// Record reduces an object. previous is its last record, or zero.
	Record func(object runtime.Object, previous R) R
	// Same reports whether going from one record to the other is no news. Without it, all is news.
	Same func(a, b R) bool
	// Observer is optional.
	Observer Observer[R]
}

// Observer is for keeping an index, with no look at all records when one changes.
// It is called in order, on the mirror's goroutine.
type Observer[R any] interface {
	// Replace gives all records, which it must not keep or change, or why they are no longer current.
	Replace(records Records[R], err error)
	// Update tells of every change, news or not. A record is zero where there is no object.
	Update(name types.NamespacedName, before, after R)
}

// Records are by the namespace and name of their objects.
type Records[R any] = map[types.NamespacedName]R

// Mirror holds the records of one collection.
type Mirror[R any] struct {
	stop     context.CancelFunc
	changed  func()
	observer Observer[R]
	settle   func()
	settled  chan struct{}

	// Only the mirror's goroutine writes these, so it reads them unlocked.
	mu      sync.Mutex
	records Records[R]
	err     error
}

// Start follows the source until ctx ends or Stop is called. It calls changed,
// which must not block, whenever Read would give news.
func Start[L runtime.Object, R any](ctx context.Context, source Source[L, R], changed func()) *Mirror[R] {
	m := &Mirror[R]{changed: changed, observer: source.Observer, settled: make(chan struct{}), err: ErrListing}
	m.settle = sync.OnceFunc(func() { close(m.settled) })
	ctx, m.stop = context.WithCancel(ctx)
	go func() {
		for pause := minPause; ; pause = min(2*pause, maxPause) {
			began := time.Now()
			err := source.follow(ctx, m)
			if ctx.Err() != nil {
				return
			}
			if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
				err = ErrListing
			}
			if m.err == nil || m.err.Error() != err.Error() {
				m.replace(nil, err)
			}
			if time.Since(began) > maxPause {
				pause = minPause
			}
			if !sleep(ctx, wait.Jitter(pause, 0.2)) {
				return
			}
		}
	}()
	return m
}

// Stop ends the watch.
func (m *Mirror[R]) Stop() { m.stop() }

// Read returns a copy of the records, or why they are not current. It waits for
// the outcome of the first listing, but no longer than ctx lasts.
func (m *Mirror[R]) Read(ctx context.Context) (Records[R], error) {
	select {
	case <-m.settled:
	case <-ctx.Done():
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.records), m.err
}

func (m *Mirror[R]) replace(records Records[R], err error) {
	m.mu.Lock()
	m.records, m.err = records, err
	m.mu.Unlock()
	if m.observer != nil {
		m.observer.Replace(records, err)
	}
	m.settle()
	m.changed()
}

// List reads the collection once, straight from the API server.
func (s Source[L, R]) List(ctx context.Context) (Records[R], error) {
	collection, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	records, _, err := s.list(ctx, collection)
	return records, err
}

func (s Source[L, R]) list(ctx context.Context, collection Collection[L]) (records Records[R], version string, err error) {
	records = Records[R]{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := collection.List(pageCtx, options)
		cancel()
		if err != nil {
			return nil, "", err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error {
			accessor, err := meta.Accessor(object)
			if err == nil {
				var none R
				records[nameOf(accessor)] = s.Record(object, none)
			}
			return err
		})
		list, listErr := meta.ListAccessor(page)
		if err := errors.Join(err, listErr); err != nil {
			return nil, "", err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return records, list.GetResourceVersion(), nil
		}
	}
}

// follow lists and then watches, until either fails.
func (s Source[L, R]) follow(ctx context.Context, m *Mirror[R]) error {
	collection, err := s.Open(ctx)
	if err != nil {
		return err
	}
	records, version, err := s.list(ctx, collection)
	for err == nil {
		watchCtx, cancel := context.WithTimeout(ctx, watchTimeout+pageTimeout)
		options := metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchTimeout.Seconds()))}
		var watcher watch.Interface
		if watcher, err = collection.Watch(watchCtx, options); err == nil {
			// Not before now, as what may be listed but not watched is never current.
			if m.err != nil {
				m.replace(records, nil)
			}
			version, err = s.consume(watcher, m, version)
		}
		cancel()
		if err == nil && !sleep(ctx, minPause) {
			err = ctx.Err()
		}
	}
	return err
}

// consume returns the version from which to go on.
func (s Source[L, R]) consume(watcher watch.Interface, m *Mirror[R], version string) (string, error) {
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		accessor, err := meta.Accessor(event.Object)
		if err != nil {
			return "", err
		}
		if version = accessor.GetResourceVersion(); event.Type == watch.Bookmark {
			continue
		}
		name := nameOf(accessor)
		previous, known := m.records[name]
		var record R
		if event.Type != watch.Deleted {
			record = s.Record(event.Object, previous)
		}
		m.mu.Lock()
		if event.Type == watch.Deleted {
			delete(m.records, name)
		} else {
			m.records[name] = record
		}
		m.mu.Unlock()
		if m.observer != nil {
			m.observer.Update(name, previous, record)
		}
		if !known || event.Type == watch.Deleted || s.Same == nil || !s.Same(previous, record) {
			m.changed()
		}
	}
	return version, nil
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
