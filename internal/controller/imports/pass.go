package imports

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// pass is one look at an Import. It stores the record before it acts on it, with
// the Import's resource version as a precondition, so a stale pass changes nothing.
type pass struct {
	*reconciler
	now time.Time
	im  *v1alpha1.Import
	// claim and pod are nil if they do not exist.
	claim *corev1.PersistentVolumeClaim
	pod   *corev1.Pod
	state moverpod.State

	profile *v1alpha1.ProfileSpec
	tenancy moverpod.Tenancy
	record  attempts.Record
	plan    attempts.Plan
	// identity is stored with the record. It is zero until a mover has been denied.
	identity moverpod.Identity

	// failure is one that this pass recorded.
	failure attempts.Failure
	// nextRetry and completion are for the status.
	nextRetry  time.Time
	completion *claims.Completion
}

func (p *pass) run(ctx context.Context) (outcome reconcile.Outcome, err error) {
	if p.record, err = attempts.Read(p.im, p.now); err != nil {
		// The status keeps its count.
		p.record.Attempts = p.im.Status.Attempts
		return reconcile.Stalled(attempts.ReasonUnknownVersion, "%v", err), nil
	}
	p.record, p.identity = p.record.For(p.im, p.now), moverpod.IdentityOf(p.im)
	var lookAgain time.Duration
	if p.pod != nil {
		p.state, lookAgain = p.State(ctx, p.pod)
		p.record = adopt(p.record, p.im, p.pod)
	}
	if err := p.readClaim(ctx); err != nil {
		return outcome, err
	}
	if err := claims.CheckCompletion(p.claim, p.im.Name); err != nil {
		return reconcile.Stalled(attempts.ReasonUnknownVersion, "%v", err), nil
	}
	if err := p.markClaim(ctx); err != nil {
		return outcome, err
	}
	if completion, finished := claims.CompletionOf(p.claim, p.im.Name); finished {
		return p.finish(ctx, completion)
	}
	if p.record.Done && p.claim != nil {
		p.record = p.record.Restart(p.now)
	}
	if p.profile, err = p.Profile(ctx, p.im.Namespace); err != nil {
		return outcome, err
	}
	if p.tenancy, err = p.Tenancy(ctx, p.im.Namespace); err != nil {
		return outcome, err
	}
	if err := p.settle(ctx); err != nil {
		return outcome, err
	}
	if outcome, err = p.advance(ctx); err != nil {
		return outcome, err
	}
	return outcome.After(lookAgain).After(p.plan.UntilDeadline), nil
}

// readClaim does not let the cache alone say that finished work is undone.
func (p *pass) readClaim(ctx context.Context) (err error) {
	name := p.im.Spec.Target.ClaimName
	if p.claim, err = moverrun.Find[corev1.PersistentVolumeClaim](ctx, p.Cache, p.im.Namespace, name); err != nil {
		return err
	}
	if _, finished := claims.CompletionOf(p.claim, p.im.Name); !finished && (p.record.Done || p.state.Phase == moverpod.Succeeded) {
		p.claim, err = moverrun.Find[corev1.PersistentVolumeClaim](ctx, p.Live, p.im.Namespace, name)
	}
	return err
}

// markClaim records a mover's success, whatever has become of the spec since.
func (p *pass) markClaim(ctx context.Context) error {
	if _, finished := claims.CompletionOf(p.claim, p.im.Name); finished || p.state.Phase != moverpod.Succeeded || !madeFor(p.pod, p.claim) {
		return nil
	}
	result := p.state.Result
	completion := claims.Completion{
		ClaimUID: p.claim.UID, Path: cmp.Or(result.OtherPath, p.pod.Annotations[annotationPath]), Time: metav1.NewTime(p.now),
		Bytes: result.Bytes, Files: result.Files, ContentDigest: result.ContentDigest,
	}
	key, value := completion.Annotation(p.im.Name)
	if err := p.annotate(ctx, p.claim, metav1.ObjectMeta{UID: p.claim.UID, Annotations: map[string]string{key: value}}); err != nil {
		return fmt.Errorf("marking claim %s as filled: %w", p.claim.Name, err)
	}
	if !result.AlreadyDone {
		p.metrics.completions.Inc()
		p.metrics.bytes.Add(float64(max(result.Bytes, 0)))
	}
	p.tell(p.claim, corev1.EventTypeNormal, reasonImported, "Import %s filled this claim", p.im.Name)
	return nil
}

func (p *pass) finish(ctx context.Context, completion claims.Completion) (reconcile.Outcome, error) {
	p.record = p.record.Succeed()
	p.progress.forget(client.ObjectKeyFromObject(p.im))
	outcome := finishedOutcome(p.im, completion)
	if outcome.State == reconcile.StateReady {
		p.completion = &completion
	}
	if err := p.store(ctx); err != nil {
		return outcome, err
	}
	return outcome, p.deletePod(ctx)
}

// isCurrent reports whether the pod is that of the open attempt.
func (p *pass) isCurrent() bool {
	return p.pod != nil && p.record.Open && attemptOf(p.im, p.pod) == p.record.Attempts
}

// settle ends the open attempt if its pod has ended, and plans from there.
func (p *pass) settle(ctx context.Context) error {
	if p.isCurrent() && p.state.Ended() {
		if p.state.Phase == moverpod.Failed && !p.job().outdates(p.pod, p.state) {
			denial := moverpod.DenialOf(p.pod, p.im.Spec.Pod.SecurityContext, p.tenancy)
			denial.Target = p.state.Result.Target
			remedy := denial.OfImporter()
			if !remedy.Retry {
				cause := p.state.Cause
				cause.Message = remedy.Explain(cause.Message)
				return p.fail(ctx, cause)
			}
			p.identity = remedy.Next
		}
		p.record = p.record.Abandon()
	}
	if p.claim != nil {
		users, _ := p.Mounts.Pods(client.ObjectKeyFromObject(p.claim))
		_, busy := inUse(p.im, users)
		p.identity = p.identity.At(p.now, busy)
	}
	p.replan()
	return p.store(ctx)
}

func (p *pass) fail(ctx context.Context, failure attempts.Failure) error {
	p.record = p.record.Fail(failure, p.now)
	p.replan()
	if err := p.store(ctx); err != nil {
		return err
	}
	p.failure = p.record.Last
	p.metrics.failures.WithLabelValues(failure.Reason).Inc()
	return nil
}

func (p *pass) replan() {
	p.plan = p.record.Plan(attempts.PolicyOf(p.im.Spec.Retry, p.profile.Importer.Retry), p.now)
}

func (p *pass) job() job {
	return job{im: p.im, claim: p.claim, profile: p.profile, image: p.Image, tenancy: p.tenancy}
}

// advance watches the attempt that is running, or else starts the next when it may.
func (p *pass) advance(ctx context.Context) (reconcile.Outcome, error) {
	if blocked, ok := p.job().blocked(p.plan); ok {
		return blocked, p.stop(ctx)
	}
	if p.isCurrent() {
		// The transfer goes on while the other pods are unknown.
		users, _ := p.Mounts.Pods(client.ObjectKeyFromObject(p.claim))
		if busy, ok := inUse(p.im, running(users)); ok {
			return busy, p.stop(ctx)
		}
		missteered, err := p.Missteered(ctx, p.pod, p.claim)
		if err != nil {
			return reconcile.Outcome{}, err
		}
		if !missteered && !p.job().outdates(p.pod, p.state) {
			return p.watch(ctx), nil
		}
	}
	if p.pod != nil {
		if err := p.stop(ctx); err != nil {
			return reconcile.Outcome{}, err
		}
	}
	if !p.plan.RetryAt.IsZero() {
		return p.backOff(), nil
	}
	if p.pod != nil {
		return leavingOutcome(p.pod, p.state), p.deletePod(ctx)
	}
	return p.launch(ctx)
}

func (p *pass) backOff() reconcile.Outcome {
	p.nextRetry = p.plan.RetryAt
	return backoffOutcome(p.record, p.plan).After(p.plan.RetryAt.Sub(p.now))
}

// stop ends the open attempt without blame. A failed pod stays for its log,
// unless it would keep the claim from being deleted.
func (p *pass) stop(ctx context.Context) error {
	if p.pod == nil {
		return nil
	}
	if p.isCurrent() {
		p.record = p.record.Abandon()
		if err := p.store(ctx); err != nil {
			return err
		}
	}
	if p.pod.Status.Phase == corev1.PodFailed && madeFor(p.pod, p.claim) && p.claim.DeletionTimestamp == nil {
		return nil
	}
	return p.deletePod(ctx)
}

// deletePod never forces: the pod's name stays taken until kubelet has seen it stop.
func (p *pass) deletePod(ctx context.Context) error {
	if p.pod == nil || p.pod.DeletionTimestamp != nil {
		return nil
	}
	if err := p.client.Delete(ctx, p.pod, client.Preconditions{UID: &p.pod.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting pod %s: %w", p.pod.Name, err)
	}
	p.pod.DeletionTimestamp = new(metav1.NewTime(p.now))
	return nil
}

func (p *pass) store(ctx context.Context) error {
	changed := map[string]string{v1alpha1.AnnotationAttempts: p.record.Encode(p.im)}
	if p.identity.User != 0 {
		changed[moverpod.AnnotationIdentity] = p.identity.Encode()
	}
	if maps.DeleteFunc(changed, func(key, value string) bool { return p.im.Annotations[key] == value }); len(changed) == 0 {
		return nil
	}
	if err := p.annotate(ctx, p.im, metav1.ObjectMeta{ResourceVersion: p.im.ResourceVersion, Annotations: changed}); err != nil {
		return fmt.Errorf("recording the attempts: %w", err)
	}
	return nil
}

// annotate sets the annotations of change, if the object still has its UID or resource version.
func (p *pass) annotate(ctx context.Context, object client.Object, change metav1.ObjectMeta) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
	if err != nil {
		return err
	}
	return p.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
