package watch

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

const pageTimeout = time.Minute

// Object is an API object, typed or unstructured.
type Object interface {
	metav1.Object
	runtime.Object
}

// Client lists and watches one collection.
type Client = cache.ListerWatcherWithContext

// Typed is what client-go's typed and dynamic clients have in common.
type Typed[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// From adapts one of those.
func From[L runtime.Object](client Typed[L]) Client {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, options)
		},
	}
}

// Each reads the latest state of a collection from the API server, and has few objects
// in memory at a time. It returns the resource version of that state.
func Each[T Object](ctx context.Context, client Client, options metav1.ListOptions, visit func(T) error) (string, error) {
	var version string
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		page, err := client.ListWithContext(ctx, options)
		if err == nil {
			version, err = meta.NewAccessor().ResourceVersion(page)
		}
		return page, err
	})
	pages.PageBufferSize = 0
	if err := pages.EachListItemWithAlloc(ctx, options, func(object runtime.Object) error { return visit(object.(T)) }); err != nil {
		return "", err
	}
	return version, nil
}

// List reads the source's items once, straight from the API server.
func (s Source[T, V]) List(ctx context.Context) (Items[V], error) {
	items := Items[V]{}
	_, err := Each(ctx, s.Client, metav1.ListOptions{}, func(object T) error {
		e := s.entryOf(object)
		items[e.name] = e.item
		return nil
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}
