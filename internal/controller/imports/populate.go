package imports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

// claimsByPopulator is the cache's index of claims by the Import in their dataSourceRef.
const claimsByPopulator = "spec.dataSourceRef.import"

func indexByPopulator(object client.Object) []string {
	if name := claims.PopulatorOf(object.(*corev1.PersistentVolumeClaim)); name != "" {
		return []string{name}
	}
	return nil
}

// populatorOfObject leads from a claim, a temporary claim or its Import to the Import that they work for.
func populatorOfObject(_ context.Context, object client.Object) []ctrl.Request {
	name := object.GetLabels()[labelPopulator]
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		name = cmp.Or(claims.PopulatorOf(claim), name)
	}
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}}
}

// populate takes the next step for each claim that names an Import, which may be nil.
// It reports to the Import unless that has a claim of its own.
func (r *reconciler) populate(ctx context.Context, key client.ObjectKey, populator *v1alpha1.Import) (ctrl.Result, error) {
	fills, err := r.readFills(ctx, key, populator)
	if err != nil {
		return ctrl.Result{}, err
	}
	var errs []error
	var again time.Duration
	outcomes := make([]reconcile.Outcome, len(fills))
	for i := range fills {
		f := &fills[i]
		step, outcome := f.next()
		if err := r.takeStep(ctx, f, step); reconcile.IsStale(err) {
			outcome = outcome.After(reconcile.StaleRetry)
		} else if err != nil {
			outcome, errs = reconcile.Retrying("RequestFailed", "claim %s: %v", f.claim.Name, err), append(errs, err)
		}
		again = reconcile.Sooner(again, outcome.RequeueAfter)
		if outcomes[i] = outcome; outcome.State != reconcile.StateReady && outcome.Reason != moverrun.ReasonStarting {
			r.Events.Eventf(f.claim, nil, eventTypeOf(f, outcome), outcome.Reason, kind, "Import %s: %s", key.Name, outcome.Message)
		}
	}
	if populator == nil || populator.Spec.Target.ClaimName != "" {
		return ctrl.Result{RequeueAfter: again}, errors.Join(errs...)
	}
	status, outcome := summarize(fills, outcomes)
	if status.Revision, err = r.pinRevision(ctx, populator, fills); reconcile.IsStale(err) {
		return ctrl.Result{RequeueAfter: reconcile.StaleRetry}, nil
	} else if err != nil {
		outcome = moverrun.OutcomeOf(err)
	}
	return reconcile.Report(ctx, r.reporter, populator, populator.Status, status, outcome)
}

func eventTypeOf(f *fill, outcome reconcile.Outcome) string {
	if outcome.State > reconcile.StateWaiting || f.populator == nil || f.child != nil && f.child.Status.NextRetryTime != nil {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

func (r *reconciler) readFills(ctx context.Context, key client.ObjectKey, populator *v1alpha1.Import) (fills []fill, err error) {
	var list corev1.PersistentVolumeClaimList
	if err := r.Cache.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingFields{claimsByPopulator: key.Name}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.PersistentVolumeClaim) int { return cmp.Compare(a.Name, b.Name) })
	for i := range list.Items {
		f := fill{claim: &list.Items[i], populator: populator}
		if f.claim.DeletionTimestamp != nil {
			continue
		}
		var errs [3]error
		f.class, errs[0] = moverrun.Find[storagev1.StorageClass](ctx, r.Cache, "", storagehelpers.GetPersistentVolumeClaimClass(f.claim))
		f.temporary, errs[1] = moverrun.Find[corev1.PersistentVolumeClaim](ctx, r.Cache, key.Namespace, claims.TemporaryName(f.claim.UID))
		f.child, errs[2] = moverrun.Find[v1alpha1.Import](ctx, r.Cache, key.Namespace, claims.TemporaryName(f.claim.UID))
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
		fills = append(fills, f)
	}
	return fills, nil
}

func (r *reconciler) takeStep(ctx context.Context, f *fill, step fillStep) error {
	patchClaim := func(key string, value *string) error {
		return r.Client.Patch(ctx, f.claim, reconcile.MetadataPatch{ResourceVersion: f.claim.ResourceVersion, Annotations: map[string]*string{key: value}})
	}
	switch step {
	case stepRun:
		return r.runChild(ctx, f)
	case stepHandOver:
		return r.handOver(ctx, f)
	case stepMark:
		completion, _ := f.completion()
		completion.ClaimUID = f.claim.UID
		key, value := completion.Annotation(claims.PopulatorOf(f.claim))
		if err := patchClaim(key, &value); err != nil {
			return err
		}
		r.Events.Eventf(f.claim, nil, corev1.EventTypeNormal, reasonImported, kind, "Import %s filled this claim", claims.PopulatorOf(f.claim))
	case stepReschedule:
		if err := patchClaim(storagehelpers.AnnSelectedNode, nil); err != nil {
			return err
		}
		fallthrough
	case stepRemove:
		var errs []error
		if f.child != nil {
			errs = append(errs, r.Delete(ctx, f.child))
		}
		if f.temporary != nil {
			errs = append(errs, r.Delete(ctx, f.temporary))
		}
		return errors.Join(errs...)
	}
	return nil
}

func (r *reconciler) runChild(ctx context.Context, f *fill) error {
	if f.temporary == nil {
		if err := r.Client.Create(ctx, f.newTemporary()); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating its temporary claim: %w", err)
		}
	}
	if f.child != nil && f.child.Annotations[annotationPopulatorSpec] == f.populatorDigest() {
		return nil
	}
	var pods corev1.PodList
	if err := r.Live.List(ctx, &pods, client.InNamespace(f.claim.Namespace)); err != nil {
		return fmt.Errorf("looking for its consumer: %w", err)
	}
	var tolerations []corev1.Toleration
	if consumer, known := binding.ConsumerOf(f.claim.Name, binding.Namespace{Pods: pods.Items}); known {
		tolerations = consumer.Tolerations()
	}
	switch wanted := f.newChild(tolerations); {
	case f.child == nil:
		return client.IgnoreAlreadyExists(r.Client.Create(ctx, wanted))
	case f.child.Spec.Target != wanted.Spec.Target:
		// The populator was created again with another path. A target cannot change, and a partial copy may be in the way.
		return r.takeStep(ctx, f, stepRemove)
	default:
		changed := f.child.DeepCopy()
		changed.Spec, changed.Annotations = wanted.Spec, labels.Merge(changed.Annotations, wanted.Annotations)
		return r.Client.Patch(ctx, changed, client.MergeFromWithOptions(f.child, client.MergeFromWithOptimisticLock{}))
	}
}

// handOver has the filled volume name the claim. Kubernetes then binds the two, and the temporary claim is lost.
func (r *reconciler) handOver(ctx context.Context, f *fill) error {
	volume := &corev1.PersistentVolume{}
	if err := r.Live.Get(ctx, client.ObjectKey{Name: f.temporary.Spec.VolumeName}, volume); err != nil {
		return fmt.Errorf("reading its volume: %w", err)
	}
	if volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != f.temporary.UID {
		return nil
	}
	if volume.Status.Phase != corev1.VolumeBound || volume.DeletionTimestamp != nil {
		// The temporary claim is gone, although the cache has it, and the driver may be deleting the data.
		return fmt.Errorf("its filled volume %s has been released or deleted", volume.Name)
	}
	before := volume.DeepCopy()
	volume.Spec.ClaimRef = &corev1.ObjectReference{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: f.claim.Namespace, Name: f.claim.Name, UID: f.claim.UID,
	}
	return r.Client.Patch(ctx, volume, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// pinRevision records the first revision that a child has resolved. Later children begin with it.
func (r *reconciler) pinRevision(ctx context.Context, populator *v1alpha1.Import, fills []fill) (string, error) {
	record, err := attempts.Read(populator, time.Now())
	if err != nil {
		return "", moverrun.UnknownVersion(err)
	}
	url := populator.Spec.Source.URL
	for _, f := range fills {
		if f.child == nil || f.child.Spec.Source.URL != url || f.child.Status.ObservedGeneration != f.child.Generation {
			continue
		}
		if resolved := f.child.Status.Revision; resolved != "" && record.Revision.For(url) == "" {
			record.Revision = attempts.Resolved(url, resolved)
			err = (&moverrun.Owner{Runtime: r.Runtime, Object: populator, Record: &record}).Store(ctx)
		}
	}
	return record.Revision.For(url), err
}

// inheritRevision gives a child that has yet to begin the revision that its populator has pinned.
func (p *pass) inheritRevision(ctx context.Context) error {
	name := p.im.Labels[labelPopulator]
	if name == "" || p.record.Attempts > 0 {
		return nil
	}
	populator, err := moverrun.Find[v1alpha1.Import](ctx, p.Cache, p.im.Namespace, name)
	if populator != nil {
		// A record of another release stops the populator itself.
		record, _ := attempts.Read(populator, p.mover.Now)
		p.record.Revision = record.Revision
	}
	return err
}

// application is that of the claim or, for a temporary one, of the claim that gets its volume.
func (p *pass) application(ctx context.Context) (moverpod.Application, error) {
	claim, users := p.claim, p.users
	if owner := metav1.GetControllerOf(claim); owner != nil && claim.Name == claims.TemporaryName(owner.UID) {
		claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: owner.Name}}
		var err error
		if users, err = p.Mounts.Pods(client.ObjectKeyFromObject(claim)); err != nil {
			return moverpod.Application{}, err
		}
	}
	return p.Application(ctx, claim, users)
}
