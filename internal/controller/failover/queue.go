package failover

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
)

const (
	// minRetry and maxRetry pace passes that a request failed.
	minRetry = 250 * time.Millisecond
	maxRetry = 30 * time.Second
	// lookAgain bounds how long a change goes unnoticed that no watch of ours tells of.
	lookAgain   = time.Minute
	passTimeout = 2 * time.Minute
)

// A queue has the names of the nodes or namespaces that one controller is to look at.
// It exists before its controller starts, so that the watches can fill it.
type queue struct {
	name string
	priorityqueue.PriorityQueue[ctrl.Request]
}

func newQueue(name string) queue {
	return queue{name, priorityqueue.New(name, func(o *priorityqueue.Opts[ctrl.Request]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](minRetry, maxRetry)
	})}
}

func (q queue) add(names ...string) {
	for _, name := range names {
		q.Add(named(name))
	}
}

// controller begins that of the queue. affected gives the names to look at when a Profile or an opt-in changes.
func (q queue) controller(mgr manager.Manager, workers int, affected func() []string) *builder.Builder {
	onChange := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) (requests []ctrl.Request) {
		for _, name := range affected() {
			requests = append(requests, named(name))
		}
		return requests
	})
	return builder.ControllerManagedBy(mgr).Named(q.name).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers, ReconciliationTimeout: passTimeout,
			NewQueue: func(string, workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
				return q.PriorityQueue
			},
		}).
		Watches(&v1alpha1.Profile{}, onChange, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, onChange, builder.WithPredicates(profileChanged))
}

// passOver takes a pass that returns when to make the next, or zero.
func passOver(pass func(ctx context.Context, name string) (time.Duration, error)) ctrl.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		again, err := pass(ctx, request.Name)
		switch {
		case errors.Is(err, reconcile.ErrStale) || errors.Is(err, watch.ErrListing):
			return ctrl.Result{RequeueAfter: reconcile.StaleRetry}, nil
		case err != nil:
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: again}, nil
	}
}

// profileChanged passes a namespace that opts in, out or over. A new one has no pods yet.
var profileChanged = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetLabels()[v1alpha1.LabelProfile] != e.ObjectNew.GetLabels()[v1alpha1.LabelProfile]
	},
}

func named(name string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Name: name}}
}
