package imports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// launch creates the pod of the next attempt, or of an open one that has none.
func (p *pass) launch(ctx context.Context) (reconcile.Outcome, error) {
	key := client.ObjectKeyFromObject(p.claim)
	users, err := p.Mounts.Pods(key)
	if errors.Is(err, watch.ErrListing) {
		return reconcile.Outcome{}, reconcile.ErrStale
	} else if err != nil {
		return reconcile.Outcome{}, fmt.Errorf("finding the pods that use claim %s: %w", key.Name, err)
	}
	if busy, ok := inUse(p.im, users); ok {
		return busy, nil
	}

	app, err := p.Application(ctx, p.claim, users)
	if err != nil {
		return reconcile.Outcome{}, err
	}
	identity := p.identity.Next(p.claim.UID, app, p.im.Spec.Pod.SecurityContext, p.tenancy)

	defer p.LockClaim(p.claim.UID)()
	defer p.LockBinding(p.claim)()
	if err := p.confirm(ctx, key); err != nil {
		return reconcile.Outcome{}, err
	}
	certificate, err := p.Status.Certificate(ctx)
	if err != nil {
		return reconcile.Outcome{}, err
	}
	begun := p.record.Begin()
	pod := p.job().pod(begun.Attempts, identity, app, p.plan.RejectVersion, certificate)
	if err := p.Steer(ctx, p.im, pod, p.claim); err != nil {
		return reconcile.Outcome{}, err
	}
	p.record, p.identity = begun, p.identity.Lasting()
	if err := p.ApplyProfile(ctx, pod, p.profile); err != nil {
		return reconcile.Outcome{}, err
	}
	if err := p.store(ctx); err != nil {
		return reconcile.Outcome{}, err
	}

	err = p.client.Create(ctx, pod)
	if refusal, refused := moverpod.Refusal(err); refused {
		if next, wasRoot := identity.Refused(); wasRoot {
			// The change to the Import brings another pass.
			p.identity = next
			return reconcile.Outcome{}, cmp.Or(p.store(ctx), reconcile.ErrStale)
		}
		if err := p.fail(ctx, refusal); err != nil {
			return reconcile.Outcome{}, err
		}
		if blocked, ok := p.job().blocked(p.plan); ok {
			return blocked, nil
		}
		return p.backOff(), nil
	}
	if apierrors.IsAlreadyExists(err) {
		return reconcile.Retrying("PodNameTaken", "pod %s is not this Import's mover; delete it, or give the Import another name", pod.Name).After(moverrun.MaxRetry), nil
	} else if err != nil {
		return reconcile.Outcome{}, fmt.Errorf("creating pod %s: %w", pod.Name, err)
	}
	if err := p.job().sourceError(); err != nil {
		p.tell(p.im, corev1.EventTypeWarning, reasonSourceNotAllowed, "%v; the Profile's mode is Warn, so the import goes ahead", err)
	}
	// No watch would tell of a pod that was deleted before the cache saw it.
	return startingOutcome(p.record, pod).After(5 * time.Second), nil
}

// confirm asks the API server about all that the cache said in favour of a new pod.
func (p *pass) confirm(ctx context.Context, key types.NamespacedName) error {
	var pods corev1.PodList
	var errs [4]error
	var im *v1alpha1.Import
	var claim *corev1.PersistentVolumeClaim
	var profile *v1alpha1.ProfileSpec
	// Pods come first: a finished one is deleted only after its claim is marked.
	errs[0] = p.Live.List(ctx, &pods, client.InNamespace(key.Namespace), client.MatchingLabels{moverpod.LabelKind: kind, labelClaim: string(p.claim.UID)})
	claim, errs[1] = moverrun.Find[corev1.PersistentVolumeClaim](ctx, p.Live, key.Namespace, key.Name)
	im, errs[2] = moverrun.Find[v1alpha1.Import](ctx, p.Live, key.Namespace, p.im.Name)
	profile, errs[3] = p.LiveProfile(ctx, key.Namespace)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	_, finished := claims.CompletionOf(claim, p.im.Name)
	inTheWay := func(pod corev1.Pod) bool { return pod.Name == podPrefix+p.im.Name || !moverpod.StateOf(&pod).Ended() }
	if im == nil || im.ResourceVersion != p.im.ResourceVersion || claim == nil || claim.UID != p.claim.UID || finished ||
		moverrun.Digest(profile) != moverrun.Digest(p.profile) || slices.ContainsFunc(pods.Items, inTheWay) {
		return reconcile.ErrStale
	}
	return nil
}
