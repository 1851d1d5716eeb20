package moverrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
)

// minRetry and maxRetry pace passes that a request failed. Attempts have their own backoff.
const (
	minRetry = 250 * time.Millisecond
	maxRetry = 30 * time.Second
)

// Queue has a controller's work.
type Queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Options are those of a controller with so many workers.
//
// Its queue is first in, first out. controller-runtime's priority queue puts what a new
// leader first lists behind all else, so the progress of the owners that it has already
// taken up could keep it from ever reaching the others.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		UsePriorityQueue:        new(false),
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](minRetry, maxRetry),
	}
}

// Owners is a kind whose objects have movers run on claims.
type Owners struct {
	// Object and List are empty examples.
	Object client.Object
	List   client.ObjectList
	// ByClaim is the cache's index of them by the names of their claims.
	ByClaim string
}

// Watch starts to build their controller. It makes a pass over one whenever that
// changes, or its claims, the pods that use those, or the Profile that governs it.
func (r *Runtime) Watch(mgr manager.Manager, owners Owners) *builder.Builder {
	return builder.ControllerManagedBy(mgr).For(owners.Object).
		Watches(&corev1.PersistentVolumeClaim{}, r.ByClaim(owners, client.Object.GetName)).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, namespace client.Object) []ctrl.Request {
			return r.requests(ctx, owners, client.InNamespace(namespace.GetName()))
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&v1alpha1.Profile{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
			return r.requests(ctx, owners)
		})).
		WatchesRawSource(source.Func(func(ctx context.Context, q Queue) error {
			// The index calls back under its lock, so the cache must not block on its first listing.
			if _, err := mgr.GetCache().GetInformer(ctx, owners.Object); err != nil {
				return err
			}
			r.Mounts.Subscribe(func(claim types.NamespacedName, _ []*mounts.Pod) {
				for _, request := range r.ofClaim(ctx, owners, claim) {
					q.Add(request)
				}
			})
			return nil
		}))
}

// ByClaim asks for a pass over the owners of the claim that an object names in its namespace.
func (r *Runtime) ByClaim(owners Owners, claim func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		return r.ofClaim(ctx, owners, types.NamespacedName{Namespace: object.GetNamespace(), Name: claim(object)})
	})
}

func (r *Runtime) ofClaim(ctx context.Context, owners Owners, claim types.NamespacedName) []ctrl.Request {
	return r.requests(ctx, owners, client.InNamespace(claim.Namespace), client.MatchingFields{owners.ByClaim: claim.Name})
}

func (r *Runtime) requests(ctx context.Context, owners Owners, options ...client.ListOption) (requests []ctrl.Request) {
	list := owners.List.DeepCopyObject().(client.ObjectList)
	err := r.Cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(object runtime.Object) error {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object.(client.Object))})
			return nil
		})
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that a change concerns", "type", fmt.Sprintf("%T", owners.Object))
	}
	return requests
}
