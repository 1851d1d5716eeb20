// Package failover is the controllers of fencing. One moves pods off a lost node
// where their storage makes that safe, one lets a single writer through the gate of
// each unfenced volume, and one reports the pods that neither can protect.
//
// Each decides from its caches, and again from the API server before it acts. The
// decisions themselves are in packages fencing and nodeloss.
package failover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

// controllers is what they share.
type controllers struct {
	limits *nodeloss.Limits
	clock  clock.PassiveClock
	api    kubernetes.Interface
	// namespace is KubeStow's own.
	namespace string
	// cache and live are for namespaces, Profiles and storage.
	cache, live client.Reader
	podIndex    *mounts.FencingIndex
	nodes       *nodeIndex
	signs       *signIndex
	census      census
	attachments *attachmentIndex
	history     *history
	foreign     foreignWaits
	inFlight    inFlight
	limiter     *rate.Limiter
	events      *reporter
	// pause is the first between two tries of a request.
	pause time.Duration
}

// Add registers the controllers. namespace is KubeStow's own.
func Add(mgr manager.Manager, api kubernetes.Interface, pods *mounts.FencingIndex, namespace string, options Options) error {
	c := &controllers{limits: &options.Limits, clock: clock.RealClock{}, api: api, cache: mgr.GetCache(), live: mgr.GetAPIReader(), podIndex: pods, pause: firstPause}
	failovers, gates := newQueue("failover"), newQueue("fencing-gate")
	s := &survey{controllers: c, queue: newQueue("fencing-survey")}
	s.queue.add(wholeCluster)
	// The gate's first pass notes what the last leader left, so it must not wait for a new pod.
	gates.add(wholeCluster)

	c.complete(namespace, mgr.GetEventRecorder("kubestow.io/manager"), failovers.add, func(nodes ...string) {
		failovers.add(nodes...)
		gates.add(pods.Gated()...)
		s.nodesChanged(nodes...)
	})
	pods.Subscribe(func(change mounts.Change) {
		if node, _ := c.nodes.status(change.Node); node.Unreachable() {
			failovers.add(change.Node)
		}
		if change.Gates {
			gates.add(change.Namespace)
		}
		s.podChanged(change)
	})
	claims := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, claim client.Object) []ctrl.Request {
		return []ctrl.Request{named(claim.GetNamespace())}
	})
	return errors.Join(
		mgr.Add(manager.RunnableFunc(c.watch)),
		mgr.Add(listener{c}),
		failovers.controller(mgr, 4, c.nodes.unreachable).Complete(passOver(c.failOverNode)),
		gates.controller(mgr, 1, pods.Gated).Watches(&corev1.PersistentVolumeClaim{}, claims).Complete(passOver(c.tendGate)),
		s.queue.controller(mgr, 1, func() []string { return []string{wholeCluster} }).Complete(passOver(s.pass)),
	)
}

// complete takes whom to tell of the nodes that have marked attachments or an overdue heartbeat, and of those whose status changes.
func (c *controllers) complete(namespace string, recorder events.EventRecorder, marked, changed func(nodes ...string)) {
	c.nodes = &nodeIndex{clock: c.clock, limits: c.limits, changed: changed, nodes: nodeloss.NewNodes(c.limits, nil, c.clock.Now()), err: watch.ErrListing}
	c.namespace, c.signs = namespace, &signIndex{clock: c.clock, overdue: marked, signs: nodeloss.NewSigns()}
	c.attachments = &attachmentIndex{marked: marked, err: watch.ErrListing}
	c.live = persistentReader{c.live, c.persist}
	c.history = &history{store: c.api.CoreV1().ConfigMaps(namespace), limits: c.limits, turn: semaphore.NewWeighted(1)}
	c.census.turn, c.foreign = semaphore.NewWeighted(1), foreignWaits{}
	c.limiter = rate.NewLimiter(rate.Limit(float64(c.limits.PodsPerMinute)/60), c.limits.PodsPerMinute)
	c.events = newReporter(recorder, c.clock)
}

func (c *controllers) export(registry prometheus.Registerer) error {
	gauge := func(name, help string, value func(nodeloss.Status) int) error {
		return registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			s, _ := c.nodes.status("")
			return float64(value(s))
		}))
	}
	return errors.Join(registry.Register(c.events.decisions), registry.Register(c.events.standing),
		gauge("kubestow_failover_lost_nodes", "Nodes that are unreachable and not out of service.", func(s nodeloss.Status) int { return s.Lost }),
		gauge("kubestow_failover_max_lost_nodes", "With more lost nodes than this, nothing is failed over.", func(s nodeloss.Status) int { return s.Allowed }))
}

// watch runs only in the leader, so the wait for an unreachable node starts anew with each, and no other replica has figures.
func (c *controllers) watch(ctx context.Context) error {
	if err := c.export(metrics.Registry); err != nil {
		return fmt.Errorf("registering the metrics of fencing: %w", err)
	}
	watch.Start(ctx, watch.Source[*corev1.Node, nodeloss.Node]{
		Client:    watch.From(c.api.CoreV1().Nodes()),
		Transform: func(node *corev1.Node, _ nodeloss.Node) nodeloss.Node { return nodeloss.NodeOf(node) },
		Observer:  c.nodes,
	})
	watch.Start(ctx, watch.Source[*storagev1.VolumeAttachment, *nodeloss.Attachment]{
		Client: watch.From(c.api.StorageV1().VolumeAttachments()),
		Transform: func(va *storagev1.VolumeAttachment, _ *nodeloss.Attachment) *nodeloss.Attachment {
			return nodeloss.AttachmentOf(va)
		},
		Observer: c.attachments,
	})
	<-ctx.Done()
	return nil
}
