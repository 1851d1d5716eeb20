// Package sidecar is the controller of OnDemandSidecars. It reads their demand,
// records a decision for the webhook, and rolls the workloads whose pods differ from it.
//
// Its unit of work is the target namespace, not the object. So sidecars that share
// a workload share its rollout, and one that is deleted or aimed elsewhere, even
// while the manager is down, is removed without a finalizer.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

const (
	workers = 4
	// batchDelay gathers a burst of changes into one pass, and so one rollout.
	batchDelay = 500 * time.Millisecond
	maxRetry   = 30 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

type reconciler struct {
	ownNamespace string
	client       client.Client
	live         client.Reader
	clientset    kubernetes.Interface
	dynamic      dynamic.Interface
	reporter     *reconcile.Reporter[v1alpha1.OnDemandSidecarStatus]
	events       events.EventRecorder
	rollouts     *prometheus.CounterVec

	// These two are set when this replica starts to lead, before the first pass.
	leading context.Context
	queue   queue

	mu         sync.Mutex
	namespaces map[string]*watches
}

// Register adds the controller to a manager that runs in ownNamespace.
func Register(mgr manager.Manager, ownNamespace string) error {
	r := &reconciler{
		ownNamespace: ownNamespace,
		client:       mgr.GetClient(),
		live:         mgr.GetAPIReader(),
		events:       mgr.GetEventRecorder("kubestow.io/manager"),
		namespaces:   map[string]*watches{},
		rollouts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_sidecar_rollouts_total",
			Help: "Rolling updates started for OnDemandSidecars, by the kind of workload and the cause: change or repair.",
		}, []string{"kind", "cause"}),
	}
	var errs [3]error
	r.clientset, errs[0] = kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	r.dynamic, errs[1] = dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	r.reporter, errs[2] = reconcile.NewReporter(mgr, &v1alpha1.OnDemandSidecar{}, "sidecar", gauges)
	if err := errors.Join(append(errs[:], metrics.Registry.Register(r.rollouts))...); err != nil {
		return fmt.Errorf("setting up the sidecar controller: %w", err)
	}
	return builder.ControllerManagedBy(mgr).Named("ondemandsidecar").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](batchDelay, maxRetry),
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
			r.leading, r.queue = ctx, q
			return nil
		})).
		Watches(&v1alpha1.OnDemandSidecar{}, batched(func(o client.Object) string {
			return o.(*v1alpha1.OnDemandSidecar).Spec.Target.Namespace
		})).
		Watches(&corev1.Namespace{}, batched(client.Object.GetName), builder.WithPredicates(predicate.Funcs{
			UpdateFunc: func(e event.UpdateEvent) bool { return !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) },
		})).
		Complete(r)
}

func enqueue(q queue, namespace string) {
	q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKey{Name: namespace}}, batchDelay)
}

// batched queues the namespace that an object concerns, and the one that it did before.
func batched(namespaceOf func(client.Object) string) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, namespaceOf(e.Object)) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, namespaceOf(e.Object)) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			enqueue(q, namespaceOf(e.ObjectOld))
			enqueue(q, namespaceOf(e.ObjectNew))
		},
	}
}
