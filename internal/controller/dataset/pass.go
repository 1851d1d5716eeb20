package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
)

// refusalRecheck is how often a Node that could not be labelled is tried again.
const refusalRecheck = 10 * time.Second

// A pass is one look at a Dataset that is not being deleted.
type pass struct {
	*reconciler
	ds       *v1alpha1.Dataset
	snapshot nodeSnapshot
	settings *v1alpha1.ProfileSpec
	memory   memory
	siblings []v1alpha1.Dataset

	owner  moverrun.Owner
	record record
	// tries is shared by all pods: copies that fail together are one attempt.
	tries moverrun.Attempts
	// status is the stored one until the copies have been looked at.
	status v1alpha1.DatasetStatus
	// progressPause is zero unless movers run.
	progressPause time.Duration
	// peerProblem says why movers read the origin in place of their peers, and peersReached that some do not.
	peerProblem  string
	peersReached bool
	// peerless is why no new mover can have peers, if so.
	peerless error
}

func (r *reconciler) newPass(ds *v1alpha1.Dataset, nodes nodeSnapshot) *pass {
	p := &pass{reconciler: r, ds: ds, snapshot: nodes, status: ds.Status, memory: r.memoryOf(ds.UID)}
	p.owner = moverrun.Owner{
		Runtime: r.Runtime, Object: ds, Record: &attempts.Record{}, Failures: failures,
		Annotations: func() map[string]string { return map[string]string{datasetrecord.Key: p.record.Encode()} },
	}
	p.tries = moverrun.Attempts{Count: &p.owner.Record.Count, Now: time.Now()}
	return p
}

func (p *pass) run(ctx context.Context) (outcome reconcile.Outcome, err error) {
	ds, uid, pool := p.ds, string(p.ds.UID), p.snapshot.poolPath()
	if err := p.takeUp(ctx); err != nil {
		return outcome, err
	}
	// Consumers come first, but no copy waits for their claim once it is known to be ours.
	readerErr := p.provide(ctx, ds, readerVolume(uid), pool)
	if readerErr != nil && !slices.Contains([]string{reasonClaimPending, reasonWritableConsumer}, reconcile.Of(readerErr).Reason) {
		return outcome, readerErr
	}
	stagingErr := p.provide(ctx, ds, stagingVolume(uid), pool)
	// A quota that has no room for this claim costs only the peers.
	if err := p.provide(ctx, ds, peerVolume(uid), pool); apierrors.IsForbidden(err) {
		p.peerless = err
	} else if stagingErr == nil {
		stagingErr = err
	}

	if p.settings, err = p.Profile(ctx, ds.Namespace); err != nil {
		return outcome, err
	}
	p.tries.Policy = retry.PolicyOf(ds.Spec.Retry, p.settings.Importer.Retry)
	pods, err := p.currentPods(ctx)
	if err != nil {
		return outcome, err
	}
	f, lookAgain, err := p.observe(ctx, pods)
	if err != nil {
		return outcome, err
	}

	next := decide(f)
	p.remember(f, &next)
	backoff, backingOff := p.tries.BackOff()
	if backingOff {
		next.launches = p.record.unaffected(f, &next)
	}
	halt, err := p.obstacle(ctx, f, &next)
	if err != nil {
		return outcome, err
	}
	if failed := next.failures; halt != nil {
		f.halted = true
		next = decide(f)
		next.failures = failed
	}
	if stagingErr != nil {
		next.launches = nil
	} else if len(next.launches) > 0 && !backingOff {
		*p.tries.Count = p.tries.Count.Begin()
	}
	if err := p.act(ctx, f, &next, pods); err != nil {
		return outcome, err
	}

	outcome = next.outcome(ds.Spec.Replicas == nil)
	switch {
	case halt != nil:
		outcome = next.told(*halt)
	case readerErr != nil:
		// Neither the claim nor the copies wait for the other.
		outcome = next.told(reconcile.Of(readerErr))
	case next.complete():
		// A repair of a surplus copy may be waiting for its backoff.
		outcome = outcome.After(backoff.RequeueAfter)
	case stagingErr != nil:
		outcome = next.told(reconcile.Of(stagingErr))
	case backingOff:
		outcome, p.status.NextRetryTime = next.told(backoff), reconcile.WholeSeconds(p.tries.RetryAt)
	case ds.Spec.Source.SecretRef != nil && p.tries.Plan().AwaitCredentials > 0 && p.record.runsFruitlessly(f):
		outcome = next.told(p.tries.AwaitingSecret())
	}
	if readerErr != nil {
		outcome = outcome.After(reconcile.Of(readerErr).RequeueAfter).After(backoff.RequeueAfter)
	}
	return outcome.After(lookAgain).After(next.again).After(p.tries.Plan().UntilDeadline), nil
}

// takeUp reads the records, and has them and the finalizer stored before anything is made.
func (p *pass) takeUp(ctx context.Context) error {
	var errs [2]error
	*p.owner.Record, errs[0] = attempts.Read(p.ds, p.tries.Now)
	p.record, errs[1] = recordOf(p.ds)
	if err := cmp.Or(errs[:]...); err != nil {
		return moverrun.UnknownVersion(err)
	}
	*p.tries.Count = p.tries.Count.For(p.ds, p.tries.Now)
	if err := p.addFinalizer(ctx, p.ds); err != nil {
		return err
	}
	return p.owner.Store(ctx)
}

// remember brings the records up to a plan.
func (p *pass) remember(f *facts, next *plan) {
	count := p.tries.Count
	p.record.Pinned, p.record.Tree = next.pinned, next.tree
	switch {
	case next.settled():
		*count, p.record.Avoid, p.record.Failures = count.Succeed(), nil, nil
		return
	case next.made || count.Done:
		*count = count.Restart(f.now)
	}
	if ruledOut(f, next) {
		p.owner.Record.Revision, p.record.Measured = attempts.Revision{}, datasetrecord.Measurement{}
	}
	p.record.noteNodes(f, next)
	for _, failed := range next.failures {
		// A straggler of an earlier attempt has had its backoff.
		if failed.attempt == 0 || failed.attempt >= count.Attempts {
			failed.Message = fmt.Sprintf("on %s: %s", failed.node, failed.Message)
			p.tries.Fail(failed.Failure, 0)
		}
	}
}

// act does each step only after those that must survive it: what is pinned and
// what has failed are stored before nodes are labelled and pods are replaced.
func (p *pass) act(ctx context.Context, f *facts, next *plan, pods []corev1.Pod) error {
	if err := p.owner.Store(ctx); err != nil {
		return err
	}
	for _, failed := range next.failures {
		p.warn(failed.Reason, "the copy on %s failed: %s", failed.node, failed.Message)
	}
	refused := p.nodes.give(ctx, string(p.ds.UID), next.orders)
	for i := range f.nodes {
		if n := &f.nodes[i]; refused[n.name] != "" && n.refusal == "" {
			// The plan has counted on this node, and the next one will not.
			return errors.New(refused[n.name])
		}
	}
	for _, damaged := range next.damaged {
		p.warn(damaged.Reason, "the copy on %s is damaged, and takes no new pod until it is repaired: %s", damaged.node, damaged.Message)
		failures.WithLabelValues(damaged.Reason).Inc()
	}
	if len(refused) > 0 {
		next.again = reconcile.Sooner(next.again, refusalRecheck)
	}
	p.status = statusOf(f, next)
	p.status.Attempts, p.status.Revision = p.tries.Count.Attempts, p.revision()
	if next.pinned.Source != f.source {
		// The schema freezes the source while there is a digest, and this one has to be put back.
		p.status.ContentDigest = ""
	}
	p.status = p.memory.Known.paced(p.ds.Status, p.status, f.now, p.progressPause)
	if len(next.deletePods)+len(next.launches)+len(next.services) > 0 {
		p.memory.Known.pods = nil
	}
	if err := p.deletePods(ctx, pods, next.deletePods); err != nil {
		return err
	}
	// Only now will no later pass find these failures again.
	for _, failed := range next.failures {
		failures.WithLabelValues(moverpod.KnownReason(failed.Reason)).Inc()
	}

	if len(next.launches) == 0 && len(f.pods) == 0 {
		return nil
	}
	template, err := p.template(ctx, f, next)
	if err != nil {
		return err
	}
	// The movers that run come first, as a new one may be refused.
	if err := p.connect(ctx, f, next, pods, template); err != nil {
		return err
	}
	for _, template.launch = range next.launches {
		if err := p.owner.Create(ctx, &p.tries, sourcePod(p.ds, p.settings, template), p.settings); err != nil {
			return err
		}
	}
	return nil
}

// template provides what new pods need.
func (p *pass) template(ctx context.Context, f *facts, next *plan) (t podFacts, err error) {
	t = podFacts{image: p.Image, record: p.record, attempt: p.tries.Count.Attempts, retry: p.tries.Plan(), revision: p.revision(), size: f.size}
	if p.peerless == nil && !f.unmeasured {
		if err := p.provideKey(ctx, f, next); apierrors.IsForbidden(err) {
			p.peerless = err
		} else if err != nil {
			return t, err
		}
	}
	if t.peered = p.peerless == nil; !t.peered && len(next.launches) > 0 {
		p.peerProblem = fmt.Sprintf("each mover reads the origin, as it can have no peers: %v", p.peerless)
	}
	if t.managerCert, err = p.Status.Certificate(ctx); err != nil {
		return t, err
	}
	t.tenancy, err = p.Tenancy(ctx, p.ds.Namespace)
	return t, err
}

func (p *pass) warn(reason, format string, args ...any) {
	p.Events.Eventf(p.ds, nil, corev1.EventTypeWarning, reason, "Copy", format, args...)
}
