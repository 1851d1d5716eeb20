package failover

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// podsTime is how long a pass may spend on pods before it turns to their attachments.
const podsTime = 10 * time.Second

// A pass is one look at one node.
type pass struct {
	*controllers
	node     nodeloss.Status
	attached []*nodeloss.Attachment
	// pods are those of the node, from the API server.
	pods []corev1.Pod
	// marked are the attachments that have a mark, or got one in this pass.
	marked  sets.Set[string]
	notices []notice
	again   time.Duration
	// podsUntil is when the pods that are left have to wait for the next pass.
	podsUntil time.Time
	// shunned is set once this pass has tried to taint the node.
	shunned bool
}

// failOverNode takes the node's pods in turn, and then the attachments that they have left.
func (c *controllers) failOverNode(ctx context.Context, name string) (time.Duration, error) {
	node, nodeErr := c.nodes.status(name)
	attached, attachedErr := c.attachments.on(name)
	if err := errors.Join(nodeErr, attachedErr); err != nil {
		return 0, err
	}
	p := &pass{controllers: c, node: node, attached: attached, marked: sets.New[string]()}
	for _, a := range p.attached {
		if a.Marked {
			p.marked.Insert(a.Name)
		}
	}
	if err := p.listen(ctx); err != nil {
		return 0, err
	}
	failures := []error{p.liftTaint(ctx)}
	if p.node.Unreachable() {
		if err := p.listPods(ctx); err != nil {
			return 0, err
		}
		// With the brake on, thousands may be lost, and the API server has enough to do.
		if p.again = lookAgain; p.node.Braked() {
			p.again = remindAfter
		}
	}
	p.again = reconcile.Sooner(p.again, p.node.NextLook(c.clock.Now()))
	p.podsUntil = c.clock.Now().Add(podsTime)
	for _, pod := range p.inTurn() {
		failures = append(failures, p.noteFailure(notice{about: pod}, p.tendPod(ctx, pod)))
	}
	failures = append(failures, p.markStranded(ctx), p.finish(ctx))
	c.events.post(p.unit(), p.notices)
	err := errors.Join(failures...)
	if err != nil && !errors.Is(err, reconcile.ErrStale) && p.again > 0 && p.again < maxRetry {
		// One pod's trouble must not make another's failover late.
		log.FromContext(ctx).Error(err, "Cannot finish a failover")
		return p.again, nil
	}
	return p.again, err
}

func (p *pass) unit() string { return "node/" + p.node.Name }

// inTurn puts the pods last whose failover has failed, as their requests may hang again.
func (p *pass) inTurn() []*corev1.Pod {
	var fresh, failed []*corev1.Pod
	for i := range p.pods {
		pod := &p.pods[i]
		if _, hasFailed := p.events.lastFailure(p.unit(), pod.UID); hasFailed {
			failed = append(failed, pod)
		} else {
			fresh = append(fresh, pod)
		}
	}
	// No order among those may keep one from its next try for good. It comes from the clock, so that a simulation replays.
	rand.New(rand.NewPCG(uint64(p.clock.Now().UnixNano()), 0)).Shuffle(len(failed), func(i, j int) { failed[i], failed[j] = failed[j], failed[i] })
	return slices.Concat(fresh, failed)
}

func (p *pass) listPods(ctx context.Context) error {
	err := p.persist(ctx, func() error {
		list, err := p.api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", p.node.Name).String()})
		if err == nil {
			p.pods = list.Items
		}
		return err
	})
	if err != nil {
		p.suspectOutage(ctx)
		return fmt.Errorf("listing the pods of node %s: %w", p.node.Name, err)
	}
	return nil
}

// loss is the node as of now. Its lookups go to reader.
func (p *pass) loss(ctx context.Context, reader client.Reader) nodeloss.Loss {
	return nodeloss.Loss{
		Status: p.node, Limits: p.limits, Now: p.clock.Now(), Storage: storage.Through(ctx, reader),
		Governing: func(namespace string) (profile.Governing, error) { return governing(ctx, reader, namespace) },
		Streak: func(workload types.UID) (failoverapi.Streak, error) {
			return p.history.of(ctx, workload, p.clock.Now())
		},
	}
}

func (p *pass) note(n notice) {
	if n.Reason != "" {
		p.notices, p.again = append(p.notices, n), reconcile.Sooner(p.again, n.Wait)
	}
}

// noteFailure puts an error where the user looks, and returns it.
func (p *pass) noteFailure(n notice, err error) error {
	if err != nil && !errors.Is(err, reconcile.ErrStale) {
		n.Decision = nodeloss.Decide(nodeloss.ReasonFailed, "node %s is %s, and a step of failover will be tried again: %v", p.node.Name, p.node.Condition(), err)
		p.note(n)
	}
	return err
}

// tendPod decides from the caches, and again from the API server before it deletes the pod.
func (p *pass) tendPod(ctx context.Context, pod *corev1.Pod) error {
	cached := p.loss(ctx, p.cache)
	r, err := cached.JudgePod(pod)
	if err != nil {
		return err
	}
	if tokens := p.limiter.TokensAt(p.clock.Now()); r.DeletesPod() && tokens < 1 && !nodeloss.IsForced(pod) {
		r.Decision = cached.RateLimited(tokens)
	}
	if !r.DeletesPod() {
		p.note(notice{Decision: r.Decision, about: pod})
		return nil
	}
	if p.node.NeedsTaint() {
		// The pods go in the pass that has the taint from the watch, as the schedulers then have too.
		if p.shunned {
			return nil
		}
		p.shunned = true
		return p.shun(ctx)
	}
	if !p.clock.Now().Before(p.podsUntil) {
		p.again = reconcile.Sooner(p.again, minRetry)
		if d, failed := p.events.lastFailure(p.unit(), pod.UID); failed {
			p.note(notice{Decision: d, about: pod})
		}
		return nil
	}

	live, err := ask(ctx, p.controllers, p.api.CoreV1().Pods(pod.Namespace).Get, pod.Name)
	if err != nil || live.UID != pod.UID {
		return client.IgnoreNotFound(err)
	}
	if r, err = p.loss(ctx, p.live).JudgePod(live); err != nil {
		return err
	}
	switch r.Reason {
	case nodeloss.ReasonFailedOver:
		return p.failOver(ctx, live, r)
	case nodeloss.ReasonEvicted:
		return p.evict(ctx, live, r)
	}
	return reconcile.ErrStale
}

// evict deletes a pod as Kubernetes does from a lost node, with its grace period.
func (p *pass) evict(ctx context.Context, pod *corev1.Pod, r nodeloss.Ruling) error {
	deleted, err := p.destroy(ctx, p.api.CoreV1().Pods(pod.Namespace).Delete, "pod", pod, nil)
	if deleted {
		p.limiter.ReserveN(p.clock.Now(), 1)
		p.events.announce(ctx, notice{Decision: r.Decision, about: pod})
	}
	return err
}

// failOver deletes the pod last, so that all before it is done again after a crash.
func (p *pass) failOver(ctx context.Context, pod *corev1.Pod, r nodeloss.Ruling) error {
	if err := p.markAttachments(ctx, pod, r.Result); err != nil {
		return err
	}
	for _, mover := range nodeloss.MoversOf(p.pods, pod, r.Result) {
		if deleted, err := p.deletePod(ctx, mover); err != nil {
			return err
		} else if deleted {
			d := nodeloss.Decide(nodeloss.ReasonMoverDeleted, "deleted the mover: node %s is lost, and pod %s, whose claim it has, is being failed over", p.node.Name, pod.Name)
			d.Because = pod
			p.events.announce(ctx, notice{Decision: d, about: mover})
		}
	}
	if nodeloss.IsForced(pod) {
		p.note(notice{Decision: nodeloss.AwaitFinalizers(pod), about: pod})
		return nil
	}
	if deleted, err := p.deletePod(ctx, pod); !deleted {
		return err
	}
	// Only a deletion costs a token, so that a pod which cannot be deleted starves no other.
	now := p.clock.Now()
	p.limiter.ReserveN(now, 1)
	p.events.announce(ctx, notice{Decision: r.Decision, about: pod})
	if err := p.history.add(ctx, metav1.GetControllerOfNoCopy(pod).UID, nodeloss.Extend(r.Past, pod, p.node, now)); err != nil {
		log.FromContext(ctx).Error(err, "Cannot store a failover, so a new leader will not back off from it", "configMap", failoverapi.HistoryName)
	}
	return nil
}

// deletePod does so by force.
func (p *pass) deletePod(ctx context.Context, pod *corev1.Pod) (deleted bool, err error) {
	if nodeloss.IsForced(pod) {
		return false, nil
	}
	return p.destroy(ctx, p.api.CoreV1().Pods(pod.Namespace).Delete, "pod", pod, new(int64(0)))
}

// destroy deletes an object by its UID, and confirms the loss before each try.
func (p *pass) destroy(ctx context.Context, remove func(context.Context, string, metav1.DeleteOptions) error, what string, object metav1.Object, grace *int64) (deleted bool, err error) {
	err = p.persist(ctx, func() error {
		if _, err := p.confirm(ctx); err != nil {
			return err
		}
		return remove(ctx, object.GetName(), metav1.DeleteOptions{GracePeriodSeconds: grace, Preconditions: metav1.NewUIDPreconditions(string(object.GetUID()))})
	})
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("deleting %s %s: %w", what, object.GetName(), err)
	}
	return true, nil
}

// confirm comes just before each destructive step. It fails unless the API server
// has the node in the same loss, with no new sign of life, and the wait has not begun anew since the pass did.
func (p *pass) confirm(ctx context.Context) (*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	node, err := ask(ctx, p.controllers, p.api.CoreV1().Nodes().Get, p.node.Name)
	if apierrors.IsNotFound(err) {
		return nil, reconcile.ErrStale
	} else if err != nil {
		p.suspectOutage(ctx)
		return nil, fmt.Errorf("reading node %s: %w", p.node.Name, err)
	}
	heartbeat, kubelet, err := p.readSigns(ctx, p.node.Name)
	if err != nil {
		p.suspectOutage(ctx)
		return nil, err
	}
	current, err := p.nodes.status(p.node.Name)
	current.Node, current.Heartbeat, current.Kubelet = nodeloss.NodeOf(node), heartbeat, kubelet
	p.signs.with(func(s *nodeloss.Signs, now time.Time) { current.Steady = s.Steady(now) })
	if err != nil || !p.node.StillHolds(current, p.clock.Now()) {
		return nil, reconcile.ErrStale
	}
	return node, nil
}
