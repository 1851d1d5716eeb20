package imports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// pass is one look at an Import.
type pass struct {
	*reconciler
	job
	owner moverrun.Owner
	mover moverrun.Mover

	record attempts.Record
	// identity is zero until a mover has been denied. Until then each follows the claim's application.
	identity moverpod.Identity
	// completion is set once the Import's name has filled the claim.
	completion *claimmark.Completion
}

func (r *reconciler) newPass(im *v1alpha1.Import, pod *moverrun.Pod) *pass {
	p := &pass{reconciler: r, job: job{im: im, image: r.Image}}
	p.revision = &p.record.Revision
	p.owner = moverrun.Owner{Runtime: r.Runtime, Object: im, Record: &p.record, Failures: failures, Annotations: func() map[string]string {
		if p.identity.User == 0 {
			return nil
		}
		return map[string]string{moverpod.AnnotationIdentity: p.identity.Encode()}
	}}
	p.mover = moverrun.Mover{
		Attempts: moverrun.Attempts{Count: &p.record.Count, Now: time.Now()}, PodName: podPrefix + im.Name, Pod: pod, Identity: &p.identity,
	}
	return p
}

func (p *pass) run(ctx context.Context) (outcome reconcile.Outcome, err error) {
	m := &p.mover
	if err := p.readRecords(); err != nil {
		return outcome, err
	}
	if err := p.readClaim(ctx); err != nil {
		return outcome, err
	}
	if p.completion == nil && m.Pod.Is(moverpod.Succeeded) && m.Pod.IsFor(p.claim) {
		if err := p.markClaim(ctx); err != nil {
			return outcome, err
		}
	}
	if p.completion != nil {
		m.Finish()
		return p.finished(*p.completion), p.owner.Apply(ctx, m)
	}
	if m.Count.Done && p.claim != nil {
		// The claim is a new one, or has lost its mark.
		*m.Count = m.Count.Restart(m.Now)
	}

	if err := p.inheritRevision(ctx); err != nil {
		return outcome, err
	}
	if p.profile, err = p.Profile(ctx, p.im.Namespace); err != nil {
		return outcome, err
	}
	if p.tenancy, err = p.Tenancy(ctx, p.im.Namespace); err != nil {
		return outcome, err
	}
	missteered, err := p.Missteered(ctx, m.Pod, p.claim)
	if err != nil {
		return outcome, err
	}
	// A transfer goes on while the other pods are unknown. Only a new one waits.
	users, usersErr := p.Mounts.Pods(client.ObjectKey{Namespace: p.im.Namespace, Name: p.im.Spec.Target.ClaimName})
	p.users, m.Claim = users, p.claim
	m.Policy, m.Digests = retry.PolicyOf(p.im.Spec.Retry, p.profile.Importer.Retry), p.digests()

	outcome = p.decide(m, missteered)
	p.learn(p.follow().revisionOf(m.Address()))
	switch err := p.owner.Apply(ctx, m); {
	case err != nil || !m.Start:
		return outcome, err
	case errors.Is(usersErr, watch.ErrListing):
		return outcome, reconcile.ErrStale
	case usersErr != nil:
		return outcome, fmt.Errorf("finding the pods that use claim %s: %w", p.claim.Name, usersErr)
	}
	return outcome, p.start(ctx)
}

func (p *pass) readRecords() error {
	var recordErr, identityErr error
	p.record, recordErr = attempts.Read(p.im, p.mover.Now)
	p.identity, identityErr = moverpod.ReadIdentity(p.im)
	if err := cmp.Or(recordErr, identityErr); err != nil {
		// The status keeps its count.
		p.record.Attempts = p.im.Status.Attempts
		return moverrun.UnknownVersion(err)
	}
	p.record.Count = p.record.For(p.im, p.mover.Now)
	return nil
}

// readClaim does not let the cache alone say that finished work is undone.
func (p *pass) readClaim(ctx context.Context) (err error) {
	for _, reader := range []client.Reader{p.Cache, p.Live} {
		if p.claim, err = moverrun.Find[corev1.PersistentVolumeClaim](ctx, reader, p.im.Namespace, p.im.Spec.Target.ClaimName); err != nil {
			return err
		}
		switch completion, filled, err := claimmark.ReadCompletion(p.claim, p.im.Name); {
		case err != nil:
			return moverrun.UnknownVersion(err)
		case filled:
			p.completion = &completion
			return nil
		case !p.record.Done && !p.mover.Pod.Is(moverpod.Succeeded):
			return nil
		}
	}
	return nil
}

// markClaim records a mover's success, whatever has become of the spec since.
func (p *pass) markClaim(ctx context.Context) error {
	pod := p.mover.Pod
	result := pod.State.Result
	completion := claimmark.Completion{
		ClaimUID: p.claim.UID, Path: cmp.Or(result.OtherPath, pod.Annotations[annotationPath]), Time: metav1.NewTime(p.mover.Now).Rfc3339Copy(),
		Bytes: result.Bytes, Files: result.Files, ContentDigest: result.ContentDigest, Revision: result.Revision,
	}
	key, value := completion.Annotation(p.im.Name)
	if err := p.Client.Patch(ctx, p.claim, reconcile.MetadataPatch{UID: p.claim.UID, Annotations: map[string]*string{key: &value}}); err != nil {
		return fmt.Errorf("marking claim %s as filled: %w", p.claim.Name, err)
	}
	if p.completion = &completion; !result.AlreadyDone {
		completions.Inc()
		importedBytes.Add(float64(max(result.Bytes, 0)))
	}
	p.tell(p.claim, corev1.EventTypeNormal, reasonImported, "Import %s filled this claim", p.im.Name)
	return nil
}

func (p *pass) start(ctx context.Context) error {
	app, err := p.application(ctx)
	if err != nil {
		return err
	}
	err = p.owner.Start(ctx, &p.mover, moverrun.Launch{
		Profile: p.profile, Writes: true,
		Pod: func(managerCert string) *corev1.Pod { return p.pod(&p.mover, app, managerCert) },
		Confirm: func(_ *corev1.PersistentVolumeClaim, unfinished []string) bool {
			return slices.Contains(unfinished, p.im.Name)
		},
	})
	if notAllowed := p.sourceError(); err == nil && notAllowed != nil {
		p.tell(p.im, corev1.EventTypeWarning, moverrun.ReasonSourceNotAllowed, "%v; the Profile's mode is Warn, so the import goes ahead", notAllowed)
	}
	return err
}
