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
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// podsTime is how long a pass may spend on pods before it turns to their attachments.
const podsTime = 10 * time.Second

// A pass is one look at one node.
type pass struct {
	*controllers
	node     standing
	attached []*attachment
	// pods are those of the node, from the API server.
	pods []corev1.Pod
	// marked are the attachments that have a mark, or got one in this pass.
	marked  sets.Set[string]
	notices []notice
	again   time.Duration
	// podsUntil is when the pods that are left have to wait for the next pass.
	podsUntil time.Time
}

func (c *controllers) failOverNode(ctx context.Context, name string) (time.Duration, error) {
	p := &pass{controllers: c, marked: sets.New[string]()}
	var errs [2]error
	p.node, errs[0] = c.fleet.standing(name)
	p.attached, errs[1] = c.attachments.on(name)
	if err := errors.Join(errs[:]...); err != nil {
		return 0, err
	}
	for _, a := range p.attached {
		if a.marked {
			p.marked.Insert(a.name)
		}
	}
	var failures []error
	if p.node.unreachable() {
		if err := p.listPods(ctx); err != nil {
			return 0, err
		}
		// With the brake on, thousands may be lost, and the API server has enough to do.
		if p.again = lookAgain; p.node.braked() {
			p.again = remindAfter
		}
	}
	p.podsUntil = c.clock.Now().Add(podsTime)
	for _, pod := range p.inTurn() {
		failures = append(failures, p.report(notice{about: pod}, p.tendPod(ctx, pod)))
	}
	failures = append(failures, p.finish(ctx))
	c.board.post(p.unit(), p.notices)
	err := errors.Join(failures...)
	if err != nil && !errors.Is(err, reconcile.ErrStale) && p.again > 0 && p.again < maxRetry {
		// One pod's trouble must not make another's failover late.
		log.FromContext(ctx).Error(err, "Cannot finish a failover")
		return p.again, nil
	}
	return p.again, err
}

func (p *pass) unit() string { return "node/" + p.node.name }

// inTurn puts the pods last whose failover has failed, as their requests may hang again.
func (p *pass) inTurn() []*corev1.Pod {
	var fresh, failed []*corev1.Pod
	for i := range p.pods {
		pod := &p.pods[i]
		if _, hasFailed := p.board.stands(p.unit(), pod.UID, reasonFailed); hasFailed {
			failed = append(failed, pod)
		} else {
			fresh = append(fresh, pod)
		}
	}
	// No order among those may keep one from its next try for good.
	rand.Shuffle(len(failed), func(i, j int) { failed[i], failed[j] = failed[j], failed[i] })
	return slices.Concat(fresh, failed)
}

func (p *pass) listPods(ctx context.Context) error {
	err := p.persist(ctx, func() error {
		list, err := p.api.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", p.node.name).String()})
		if err == nil {
			p.pods = list.Items
		}
		return err
	})
	if err != nil {
		p.suspectOutage(ctx)
		return fmt.Errorf("listing the pods of node %s: %w", p.node.name, err)
	}
	return nil
}

func (p *pass) loss() loss { return loss{p.node, p.options, p.clock.Now()} }

func (p *pass) note(n notice) {
	p.notices, p.again = append(p.notices, n), reconcile.Sooner(p.again, n.wait)
}

// report puts an error where the user looks, and returns it.
func (p *pass) report(n notice, err error) error {
	if err != nil && !errors.Is(err, reconcile.ErrStale) {
		n.decision = decide(reasonFailed, "node %s is unreachable, and a step of failover will be tried again: %v", p.node.name, err)
		p.note(n)
	}
	return err
}

// A ruling is a decision on a pod, and what it rests on. It is zero for a pod that is none of our business.
type ruling struct {
	decision
	result fencing.Result
	past   streak
}

func (p *pass) rule(ctx context.Context, reader client.Reader, pod *corev1.Pod) (r ruling, err error) {
	if fencing.HasEnded(pod) {
		return r, nil
	}
	governing, err := readRules(ctx, reader, pod.Namespace)
	if _, wasSelected := pod.Annotations[v1alpha1.AnnotationFencing]; wasSelected && governing.missing != "" {
		r.decision = decide(reasonNoProfile, "node %s is unreachable, but the pod is left alone, as the Profile %s does not exist; create it", p.node.name, governing.missing)
	}
	selected := fencing.Selects(governing.settings, pod)
	if err != nil || governing.settings == nil || !selected && !fencing.WasHeld(pod) {
		return r, err
	}
	if r.result, err = fencing.Classify(pod, governing.settings, storage.Through(ctx, reader)); err != nil || !selected && !fencing.NeedsEviction(pod, r.result) {
		return r, err
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && r.result.Action == fencing.FailOver {
		if r.past, err = p.history.of(ctx, owner.UID, p.clock.Now()); err != nil {
			return r, err
		}
	}
	r.decision = p.loss().judge(pod, governing.settings, r.result, r.past)
	return r, nil
}

func (p *pass) tendPod(ctx context.Context, pod *corev1.Pod) error {
	r, err := p.rule(ctx, p.cache, pod)
	if err != nil || r.reason == "" {
		return err
	}
	if !r.acts() {
		p.note(notice{decision: r.decision, about: pod})
		return nil
	}
	if lacking := 1 - p.limiter.TokensAt(p.clock.Now()); lacking > 0 && !isForced(pod) {
		d := decide(reasonRateLimited, "node %s is unreachable; the pod waits for its turn, as failover.podsPerMinute is %d", p.node.name, p.options.podsPerMinute)
		d.wait = time.Duration(lacking/float64(p.limiter.Limit())*float64(time.Second)) + time.Millisecond
		p.note(notice{decision: d, about: pod})
		return nil
	}
	if !p.clock.Now().Before(p.podsUntil) {
		p.again = reconcile.Sooner(p.again, minRetry)
		if d, failed := p.board.stands(p.unit(), pod.UID, reasonFailed); failed {
			p.note(notice{decision: d, about: pod})
		}
		return nil
	}

	live, err := ask(ctx, p.controllers, p.api.CoreV1().Pods(pod.Namespace).Get, pod.Name)
	if err != nil || live.UID != pod.UID {
		return client.IgnoreNotFound(err)
	}
	if r, err = p.rule(ctx, p.live, live); err != nil {
		return err
	}
	switch r.reason {
	case reasonFailedOver:
		return p.failOver(ctx, live, r)
	case reasonEvicted:
		return p.evict(ctx, live, r)
	}
	return reconcile.ErrStale
}

// evict deletes a pod as Kubernetes does from a lost node, with its grace period.
func (p *pass) evict(ctx context.Context, pod *corev1.Pod, r ruling) error {
	deleted, err := p.destroy(ctx, p.api.CoreV1().Pods(pod.Namespace).Delete, "pod", pod, nil)
	if deleted {
		p.limiter.ReserveN(p.clock.Now(), 1)
		p.board.announce(ctx, notice{decision: r.decision, about: pod})
	}
	return err
}

// failOver deletes the pod last, so that all before it is done again after a crash.
func (p *pass) failOver(ctx context.Context, pod *corev1.Pod, r ruling) error {
	if err := p.markAttachments(ctx, pod, r.result); err != nil {
		return err
	}
	for _, mover := range moversOf(p.pods, pod, r.result) {
		if deleted, err := p.deletePod(ctx, mover); err != nil {
			return err
		} else if deleted {
			d := decide(reasonMoverDeleted, "deleted the mover: node %s is unreachable, and pod %s, whose claim it has, is being failed over", p.node.name, pod.Name)
			p.board.announce(ctx, notice{d, mover, pod})
		}
	}
	if isForced(pod) {
		p.note(notice{decision: awaitFinalizers(pod), about: pod})
		return nil
	}
	if deleted, err := p.deletePod(ctx, pod); !deleted {
		return err
	}
	// Only a deletion costs a token, so that a pod which cannot be deleted starves no other.
	now := p.clock.Now()
	p.limiter.ReserveN(now, 1)
	p.board.announce(ctx, notice{decision: r.decision, about: pod})
	if err := p.history.record(ctx, metav1.GetControllerOfNoCopy(pod).UID, r.past.after(pod, p.node.nodeRecord, now)); err != nil {
		log.FromContext(ctx).Error(err, "Cannot store a failover, so a new leader will not back off from it", "configMap", historyName)
	}
	return nil
}

// deletePod does so by force.
func (p *pass) deletePod(ctx context.Context, pod *corev1.Pod) (deleted bool, err error) {
	if isForced(pod) {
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
// has the node in the same loss, and the wait has not begun anew since the pass did.
func (p *pass) confirm(ctx context.Context) (*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	node, err := ask(ctx, p.controllers, p.api.CoreV1().Nodes().Get, p.node.name)
	if apierrors.IsNotFound(err) {
		return nil, reconcile.ErrStale
	} else if err != nil {
		p.suspectOutage(ctx)
		return nil, fmt.Errorf("reading node %s: %w", p.node.name, err)
	}
	current, err := p.fleet.standing(p.node.name)
	if err != nil || !recordOf(node).sameLoss(p.node.nodeRecord) || !current.calm.Equal(p.node.calm) {
		return nil, reconcile.ErrStale
	}
	return node, nil
}
