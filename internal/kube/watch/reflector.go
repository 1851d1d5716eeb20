package watch

import (
	"cmp"
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// watchTimeout bounds how long a watch outlives its permission, or a dead connection.
const watchTimeout = 5 * time.Minute

// relist paces listings that fail.
var relist = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: 10 * time.Second, Steps: math.MaxInt}

// store is what a Reflector sees of a Cache.
type store[T Object, V any] struct {
	source Source[T, V]
	cache  *Cache[V]
}

var _ cache.TransformingStore = store[Object, bool]{}

func (s store[T, V]) run(ctx context.Context) {
	_ = relist.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := s.reflect(ctx)
		if err == nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			err = ErrListing
		}
		if last := s.cache.err; ctx.Err() == nil && (last == nil || last.Error() != err.Error()) {
			s.cache.replace(nil, err)
		}
		return false, nil
	})
}

// reflect lists and then watches, until either fails. Each time has a new Reflector,
// as one that lists again may be served a state that is not the latest.
func (s store[T, V]) reflect(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	client := &cache.ListWatch{
		// The Reflector lists only where the API server cannot stream the objects to it.
		// It would then take them from a cache, all at once.
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (_ runtime.Object, err error) {
			list := &internalversion.List{}
			list.ResourceVersion, err = Each(ctx, s.source.Client, metav1.ListOptions{}, func(object T) error {
				list.Items = append(list.Items, s.source.entryOf(object))
				return nil
			})
			if err != nil {
				fail(err)
			}
			return list, err
		},
		// The Reflector would try again in silence while the API server is away.
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			ctx, cancel := context.WithTimeout(ctx, watchTimeout+pageTimeout)
			context.AfterFunc(ctx, cancel)
			options.TimeoutSeconds = new(int64(watchTimeout.Seconds()))
			watcher, err := s.source.Client.WatchWithContext(ctx, options)
			if err != nil && (options.SendInitialEvents == nil || !cannotStream(err)) {
				fail(err)
			}
			return watcher, err
		},
	}
	err := cache.NewReflectorWithOptions(client, nil, s, cache.ReflectorOptions{Clock: impatient{fail: fail}}).ListAndWatchWithContext(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// impatient is a clock that ends the Reflector where it would pause. It does that only
// after a failure, such as a watch that the API server ends as it is overloaded.
type impatient struct {
	clock.RealClock
	fail context.CancelCauseFunc
}

func (i impatient) After(time.Duration) <-chan time.Time {
	i.fail(ErrListing)
	return time.After(0)
}

// cannotStream knows the answers of an API server that has no streaming lists.
func cannotStream(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}

// An entry stands for an object while a listing is under way.
type entry[V any] struct {
	name types.NamespacedName
	item V
}

func (*entry[V]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry[V]) DeepCopyObject() runtime.Object { return new(*e) }

func (s Source[T, V]) entryOf(object T) *entry[V] {
	var none V
	return &entry[V]{nameOf(object), s.Transform(object, none)}
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (s store[T, V]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.source.entryOf(object.(T)), nil }
}

func (s store[T, V]) Replace(entries []any, _ string) error {
	items := make(Items[V], len(entries))
	for _, e := range entries {
		items[e.(*entry[V]).name] = e.(*entry[V]).item
	}
	s.cache.replace(items, nil)
	return nil
}

func (s store[T, V]) Add(object any) error { return s.Update(object) }

func (s store[T, V]) Update(object any) error {
	name := nameOf(object.(T))
	before, known := s.cache.items[name]
	after := s.source.Transform(object.(T), before)
	s.cache.update(name, after, true)
	if !known || s.source.Same == nil || !s.source.Same(before, after) {
		s.cache.changed()
	}
	return nil
}

func (s store[T, V]) Delete(object any) error {
	var none V
	s.cache.update(nameOf(object.(T)), none, false)
	s.cache.changed()
	return nil
}

func (store[T, V]) Resync() error { return nil }
