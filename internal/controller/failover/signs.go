package failover

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// censusLife is how long the passes share one listing of kubelets' Leases.
const censusLife = 400 * time.Millisecond

// signIndex keeps nodeloss.Signs up to date. It is a watch.Observer of the versions of the Leases in KubeStow's namespace.
type signIndex struct {
	clock clock.PassiveClock
	// overdue hears of the nodes whose heartbeat is about to go missing.
	overdue func(nodes ...string)

	mu    sync.Mutex
	signs *nodeloss.Signs
}

// Replace keeps what is known through a broken watch, as each pass reads its node's heartbeat itself.
func (x *signIndex) Replace(listed watch.Items[string], err error) {
	if err != nil {
		return
	}
	versions := map[string]string{}
	for name, version := range listed {
		if node, is := failoverapi.NodeOfHeartbeat(name.Name); is {
			versions[node] = version
		}
	}
	x.with(func(s *nodeloss.Signs, now time.Time) { s.List(versions, now) })
}

func (x *signIndex) Update(name types.NamespacedName, _, version string) {
	node, is := failoverapi.NodeOfHeartbeat(name.Name)
	if is && version == "" {
		x.with(func(s *nodeloss.Signs, now time.Time) { s.Read(node, "", now) })
	} else if is {
		x.with(func(s *nodeloss.Signs, now time.Time) { s.Beat(node, version, now) })
	}
}

func (x *signIndex) with(use func(s *nodeloss.Signs, now time.Time)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	use(x.signs, x.clock.Now())
}

// listener runs in every replica, so that a new leader already knows how long a node has been silent.
type listener struct{ *controllers }

func (listener) NeedLeaderElection() bool { return false }

func (l listener) Start(ctx context.Context) error {
	watch.Start(ctx, watch.Source[*coordinationv1.Lease, string]{
		Client:    watch.From(l.api.CoordinationV1().Leases(l.namespace)),
		Transform: func(lease *coordinationv1.Lease, _ string) string { return lease.ResourceVersion },
		Observer:  l.signs,
	})
	var failing bool
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		err := l.pulse(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot renew a Lease, so a node's silence proves nothing for now", "lease", failoverapi.PulseName)
		}
		failing = err != nil
	}, nodeloss.PulseInterval)
	return nil
}

// pulse does as an agent does, to show that a heartbeat would have got through. It is due every nodeloss.PulseInterval.
func (c *controllers) pulse(ctx context.Context) error {
	var needed bool
	c.signs.with(func(s *nodeloss.Signs, now time.Time) {
		needed = s.Any()
		c.signs.overdue(s.Overdue(now)...)
	})
	if !needed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, nodeloss.PulseTimeout)
	defer cancel()
	leases, sent := c.api.CoordinationV1().Leases(c.namespace), c.clock.Now()
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, sent.UTC().Format(metav1.RFC3339Micro))
	lease, err := leases.Patch(ctx, failoverapi.PulseName, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		lease, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: failoverapi.PulseName}}, metav1.CreateOptions{})
	}
	if err == nil {
		c.signs.with(func(s *nodeloss.Signs, now time.Time) { s.Pulse(lease.ResourceVersion, sent, now) })
	}
	return err
}

// readSigns asks the API server for a node's two Leases. What is missing is zero.
func (c *controllers) readSigns(ctx context.Context, node string) (heartbeat string, kubelet nodeloss.Renewal, err error) {
	if lease, err := ask(ctx, c, c.api.CoordinationV1().Leases(c.namespace).Get, failoverapi.HeartbeatName(node)); err == nil {
		heartbeat = lease.ResourceVersion
	} else if !apierrors.IsNotFound(err) {
		return "", kubelet, fmt.Errorf("reading the heartbeat of node %s: %w", node, err)
	}
	if lease, err := ask(ctx, c, c.api.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get, node); err == nil {
		kubelet = nodeloss.RenewalOf(lease)
	} else if !apierrors.IsNotFound(err) {
		return "", kubelet, fmt.Errorf("reading the Lease of node %s: %w", node, err)
	}
	return heartbeat, kubelet, nil
}

// listen completes the node's status with its signs of life, unless there is no cause to ask.
func (p *pass) listen(ctx context.Context) error {
	var doubted bool
	p.signs.with(func(s *nodeloss.Signs, _ time.Time) { doubted = s.Doubts(p.node.Name) })
	if p.node.UID == "" || !doubted && !p.node.Unreachable() && !p.node.Taint.Set && len(p.marked) == 0 {
		return nil
	}
	heartbeat, kubelet, err := p.readSigns(ctx, p.node.Name)
	if err != nil {
		p.suspectOutage(ctx)
		return err
	}
	p.signs.with(func(s *nodeloss.Signs, now time.Time) {
		s.Read(p.node.Name, heartbeat, now)
		p.node.Silence = s.Silence(p.node.Name, p.node.Node, kubelet, now)
	})
	if !p.node.Silent || p.node.Braked() {
		return nil
	}
	kubelets, err := p.kubelets(ctx)
	if err != nil {
		return err
	}
	p.nodes.mu.Lock()
	defer p.nodes.mu.Unlock()
	p.signs.with(func(s *nodeloss.Signs, now time.Time) {
		p.node.Silence = s.Count(p.node.Silence, p.nodes.nodes, kubelets, now)
	})
	return p.nodes.err
}

// A census has the version of each kubelet's Lease, by node.
type census struct {
	// turn is held across the listing.
	turn     *semaphore.Weighted
	versions map[string]string
	at       time.Time
}

// kubelets lists every node's Lease, which is needed only while one is silent.
func (c *controllers) kubelets(ctx context.Context) (map[string]string, error) {
	if err := c.census.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.census.turn.Release(1)
	if c.census.versions != nil && c.clock.Since(c.census.at) < censusLife {
		return c.census.versions, nil
	}
	var list *coordinationv1.LeaseList
	err := c.persist(ctx, func() (err error) {
		list, err = c.api.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Leases of the nodes: %w", err)
	}
	c.census.versions, c.census.at = make(map[string]string, len(list.Items)), c.clock.Now()
	for i := range list.Items {
		c.census.versions[list.Items[i].Name] = list.Items[i].ResourceVersion
	}
	return c.census.versions, nil
}
