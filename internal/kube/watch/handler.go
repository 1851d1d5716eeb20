package watch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Handler calls set when an object appears (old is then nil) or changes, and
// gone when it goes. Either may be nil. An object replaced by another of its
// name goes and appears. missed means that the watch had a gap, so the object
// passed to gone is only its last known state.
func Handler[T metav1.Object](set func(old, obj T), gone func(obj T, missed bool)) cache.ResourceEventHandler {
	if set == nil {
		set = func(_, _ T) {}
	}
	if gone == nil {
		gone = func(T, bool) {}
	}
	var none T
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { set(none, obj.(T)) },
		UpdateFunc: func(oldObj, newObj any) {
			old, obj := oldObj.(T), newObj.(T)
			if old.GetUID() != obj.GetUID() {
				gone(old, true)
				old = none
			}
			set(old, obj)
		},
		DeleteFunc: func(obj any) {
			tombstone, missed := obj.(cache.DeletedFinalStateUnknown)
			if missed {
				obj = tombstone.Obj
			}
			if typed, ok := obj.(T); ok {
				gone(typed, missed)
			}
		},
	}
}

// Informer is what client-go's and controller-runtime's informers have in common.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// A Feed is a handler and the informer to attach it to.
type Feed struct {
	Informer Informer
	Handler  cache.ResourceEventHandler
}

// Fill attaches the handlers and returns once each has seen the objects that
// already exist. It returns false if the informers are shutting down.
func Fill(ctx context.Context, feeds ...Feed) bool {
	synced := make([]cache.InformerSynced, len(feeds))
	for i, feed := range feeds {
		registration, err := feed.Informer.AddEventHandler(feed.Handler)
		if err != nil {
			klog.FromContext(ctx).Error(err, "Cannot follow an informer")
			return false
		}
		synced[i] = registration.HasSynced
	}
	return cache.WaitForCacheSync(ctx.Done(), synced...)
}
