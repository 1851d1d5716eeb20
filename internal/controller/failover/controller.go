// Package failover is the controllers of fencing. One moves pods off a lost node
// where their storage makes that safe, one lets a single writer through the gate of
// each unfenced volume, and one reports the pods that neither can protect.
//
// Each decides from its caches, and again from the API server before it acts.
package failover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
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
	"kubestow.io/kubestow/internal/controller/internal/mounts"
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

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// controllers is what they share.
type controllers struct {
	options *Options
	clock   clock.PassiveClock
	api     kubernetes.Interface
	// cache and live are for namespaces, Profiles and storage.
	cache, live client.Reader
	roster      *mounts.FencingIndex
	fleet       *fleet
	attachments *attachments
	history     *history
	limiter     *rate.Limiter
	board       *board
	// pause is the first between two tries of a request.
	pause time.Duration
}

// Add registers the controllers. namespace is KubeStow's own.
func Add(mgr manager.Manager, api kubernetes.Interface, roster *mounts.FencingIndex, namespace string, options Options) error {
	c := &controllers{options: &options, clock: clock.RealClock{}, api: api, cache: mgr.GetCache(), live: mgr.GetAPIReader(), roster: roster, pause: firstPause}
	c.complete(namespace, mgr.GetEventRecorder("kubestow.io/manager"))
	return errors.Join(mgr.Add(manager.RunnableFunc(c.watch)), c.addFailover(mgr), c.addGate(mgr), c.addSurvey(mgr))
}

func (c *controllers) complete(namespace string, recorder events.EventRecorder) {
	c.fleet, c.attachments = newFleet(c.clock, c.options), &attachments{err: watch.ErrListing}
	c.live = persistentReader{c.live, c.persist}
	c.history = &history{store: c.api.CoreV1().ConfigMaps(namespace), schedule: c.options.backoff}
	c.limiter = rate.NewLimiter(rate.Limit(float64(c.options.podsPerMinute)/60), c.options.podsPerMinute)
	c.board = newBoard(recorder, c.clock)
}

func (c *controllers) export(registry prometheus.Registerer) error {
	gauge := func(name, help string, value func(standing) int) error {
		return registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			s, _ := c.fleet.standing("")
			return float64(value(s))
		}))
	}
	return errors.Join(registry.Register(c.board.decisions), registry.Register(c.board.standing),
		gauge("kubestow_failover_lost_nodes", "Nodes that are unreachable and not out of service.", func(s standing) int { return s.lost }),
		gauge("kubestow_failover_max_lost_nodes", "With more lost nodes than this, nothing is failed over.", func(s standing) int { return s.allowed }))
}

// watch runs only in the leader, so every wait starts anew with each, and no other replica has figures.
func (c *controllers) watch(ctx context.Context) error {
	if err := c.export(metrics.Registry); err != nil {
		return fmt.Errorf("registering the metrics of fencing: %w", err)
	}
	watch.Start(ctx, watch.Source[*corev1.Node, nodeRecord]{
		Client:    watch.From(c.api.CoreV1().Nodes()),
		Transform: func(node *corev1.Node, _ nodeRecord) nodeRecord { return recordOf(node) },
		Observer:  c.fleet,
	})
	watch.Start(ctx, watch.Source[*storagev1.VolumeAttachment, *attachment]{
		Client:    watch.From(c.api.StorageV1().VolumeAttachments()),
		Transform: func(va *storagev1.VolumeAttachment, _ *attachment) *attachment { return attachmentOf(va) },
		Observer:  c.attachments,
	})
	<-ctx.Done()
	return nil
}

func (c *controllers) addFailover(mgr manager.Manager) error {
	return build(mgr, "failover", 4, c.failOverNode, func(context.Context) []string { return c.fleet.unreachable() }, func(q queue) {
		wake := func(node string) { q.Add(named(node)) }
		c.fleet.subscribe(wake)
		c.attachments.subscribe(wake)
		c.roster.Subscribe(func(change mounts.Change) {
			if s, _ := c.fleet.standing(change.Node); s.unreachable() {
				wake(change.Node)
			}
		})
	})
}

func (c *controllers) addGate(mgr manager.Manager) error {
	// A node's change is not told to each namespace at once, as the fleet calls back under its lock.
	const everyNamespace = ""
	var work queue
	pass := func(ctx context.Context, namespace string) (time.Duration, error) {
		if namespace != everyNamespace {
			return c.tendGate(ctx, namespace)
		}
		for _, gated := range c.roster.Gated() {
			work.Add(named(gated))
		}
		return 0, nil
	}
	ofClaim := source.Kind(mgr.GetCache(), &corev1.PersistentVolumeClaim{}, handler.TypedEnqueueRequestsFromMapFunc(
		func(_ context.Context, claim *corev1.PersistentVolumeClaim) []ctrl.Request {
			return []ctrl.Request{named(claim.Namespace)}
		}))
	return build(mgr, "fencing-gate", 4, pass, func(context.Context) []string { return c.roster.Gated() }, func(q queue) {
		work = q
		c.fleet.subscribe(func(string) { q.Add(named(everyNamespace)) })
		c.roster.Subscribe(func(change mounts.Change) {
			if change.Gates {
				q.Add(named(change.Namespace))
			}
		})
	}, ofClaim)
}

// build adds a controller whose units of work are names. A pass returns when to make
// the next, or zero. affected gives those to look at when a Profile or an opt-in changes.
func build(mgr manager.Manager, name string, workers int, pass func(context.Context, string) (time.Duration, error),
	affected func(context.Context) []string, subscribe func(queue), more ...source.Source,
) error {
	onChange := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
		for _, unit := range affected(ctx) {
			requests = append(requests, named(unit))
		}
		return requests
	})
	b := builder.ControllerManagedBy(mgr).Named(name).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers, ReconciliationTimeout: passTimeout,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](minRetry, maxRetry),
		}).
		Watches(&v1alpha1.Profile{}, onChange, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, onChange, builder.WithPredicates(profileChanged)).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			subscribe(q)
			return nil
		}))
	for _, s := range more {
		b = b.WatchesRawSource(s)
	}
	return b.Complete(ctrl.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		again, err := pass(ctx, request.Name)
		switch {
		case errors.Is(err, reconcile.ErrStale) || errors.Is(err, watch.ErrListing):
			return ctrl.Result{RequeueAfter: reconcile.StaleRetry}, nil
		case err != nil:
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: again}, nil
	}))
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
