package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// The reasons of a Dataset that reads another's copies.
const (
	reasonShared        = "Shared"
	reasonNotShared     = "NotShared"
	reasonOwnerNotReady = "OwnerNotReady"
)

// Shared volumes are indexed by the UID of each side.
const (
	byVolumeOwner  = "shared.owner"
	byVolumeReader = "shared.reader"
)

func indexVolumeOwner(o client.Object) []string {
	if owner, _, ok := datasetdir.ParseSharedVolume(o.GetName()); ok {
		return []string{owner}
	}
	return nil
}

func indexVolumeReader(o client.Object) []string {
	if _, reader, ok := datasetdir.ParseSharedVolume(o.GetName()); ok {
		return []string{reader}
	}
	return nil
}

func addShareIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.Dataset{}, byOwner, indexOwner),
		indexer.IndexField(ctx, &corev1.PersistentVolume{}, byVolumeOwner, indexVolumeOwner),
		indexer.IndexField(ctx, &corev1.PersistentVolume{}, byVolumeReader, indexVolumeReader))
}

// sharedVolume leads the reader's claim to the owner's copies.
func sharedVolume(owner, reader string) localVolume {
	v := readerVolume(owner)
	v.uid, v.owner, v.volume = reader, owner, datasetdir.SharedVolume(owner, reader)
	return v
}

// reconcileShare is the pass over a Dataset that has source.dataset. Such a one
// has a claim, a volume while its owner consents, and neither pods nor copies.
func (r *reconciler) reconcileShare(ctx context.Context, ds *v1alpha1.Dataset, pool string) (ctrl.Result, error) {
	status := ds.Status
	// The cache could show a consent that has ended.
	owner, err := ownerOf(ctx, r.Live, ds)
	if err == nil {
		status = sharedStatus(owner)
		err = r.share(ctx, ds, owner, pool)
	}
	switch {
	case reconcile.IsStale(err):
		return ctrl.Result{RequeueAfter: batchDelay}, nil
	case err != nil:
		return reconcile.Report(ctx, r.reporter, ds, ds.Status, status, reconcile.Of(err))
	}
	return reconcile.Report(ctx, r.reporter, ds, ds.Status, status, sharedOutcome(owner))
}

// share returns nil once the claim is bound to the owner's copies. owner is nil without consent.
func (r *reconciler) share(ctx context.Context, ds, owner *v1alpha1.Dataset, pool string) error {
	if err := r.addFinalizer(ctx, ds); err != nil {
		return err
	}
	v := readerVolume(string(ds.UID))
	if owner != nil {
		v = sharedVolume(string(owner.UID), string(ds.UID))
	}
	switch inUse, left, err := r.withdrawShared(ctx, string(ds.UID), v.volume); {
	case err != nil:
		return err
	case owner == nil && inUse != "":
		return notShared(ds, "; the pods that have claim "+inUse+" keep it, and no other is scheduled with it")
	case owner == nil && left:
		return notShared(ds, "")
	case left:
		return reconcile.Waiting(reasonClaimPending, "claim %s led to an earlier Dataset of the owner's name, and is made again once no pod uses it", ds.Name)
	case owner != nil:
		return r.provide(ctx, ds, v, pool)
	}
	// The claim waits unbound. That keeps its name, and shows admission that pods will only read it.
	if _, err := r.provideClaim(ctx, ds, v, nil); err != nil && reconcile.Of(err).Reason != reasonClaimPending {
		return err
	}
	return notShared(ds, "")
}

// notShared has only what the Dataset's own spec says.
func notShared(ds *v1alpha1.Dataset, more string) reconcile.Outcome {
	ref := ds.Spec.Source.Dataset
	return reconcile.Waiting(reasonNotShared, "namespace %s has no Dataset %s that is shared with this one: check the name, and have its owner add %s to spec.shareWith%s",
		ref.Namespace, ref.Name, ds.Namespace, more)
}

// withdrawShared takes away a reader's volumes, except the one to keep. It deletes their claim first:
// Kubernetes then schedules no pod with it, and keeps it for those that run, as inUse says.
func (r *reconciler) withdrawShared(ctx context.Context, reader, keep string) (inUse string, left bool, err error) {
	var volumes corev1.PersistentVolumeList
	if err := r.Client.List(ctx, &volumes, client.MatchingFields{byVolumeReader: reader}, client.UnsafeDisableDeepCopy); err != nil {
		return "", false, err
	}
	for i := range volumes.Items {
		if name := volumes.Items[i].Name; name != keep {
			claim, err := r.withdraw(ctx, nil, localVolume{volume: name})
			if err != nil {
				return "", true, fmt.Errorf("deleting the shared claim: %w", err)
			}
			inUse, left = cmp.Or(inUse, claim), true
		}
	}
	return inUse, left, nil
}

// isShared reports whether some other Dataset's claim still leads to this one's copies.
func (r *reconciler) isShared(ctx context.Context, owner string) (bool, error) {
	var volumes corev1.PersistentVolumeList
	err := r.Client.List(ctx, &volumes, client.MatchingFields{byVolumeOwner: owner}, client.UnsafeDisableDeepCopy)
	return len(volumes.Items) > 0, err
}

// sharedStatus has what the owner's status says of the content and its copies. It is empty without consent.
func sharedStatus(owner *v1alpha1.Dataset) v1alpha1.DatasetStatus {
	if owner == nil {
		return v1alpha1.DatasetStatus{}
	}
	s := &owner.Status
	return v1alpha1.DatasetStatus{
		Replicas: s.Replicas, ReadyReplicas: s.ReadyReplicas, Size: s.Size, Copies: s.Copies,
		Progress: s.Progress, ContentDigest: s.ContentDigest, Revision: s.Revision,
		// Those with a name are the owner's own pods.
		WaitingPods: slices.DeleteFunc(slices.Clone(s.WaitingPods), func(p v1alpha1.WaitingPod) bool { return p.Name != "" }),
	}
}

// sharedOutcome leaves out the owner's message, which may name its URL, its Secret and its pods.
func sharedOutcome(owner *v1alpha1.Dataset) reconcile.Outcome {
	tally := fmt.Sprintf("%d of %d copies of Dataset %s are ready", owner.Status.ReadyReplicas, owner.Status.Replicas, client.ObjectKeyFromObject(owner))
	switch ready := meta.FindStatusCondition(owner.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil || ready.Reason == reasonCopying:
		return reconcile.Waiting(reasonCopying, "%s", tally)
	case ready.Status == metav1.ConditionTrue:
		return reconcile.Ready(reasonShared, "%s", tally)
	default:
		return reconcile.Waiting(reasonOwnerNotReady, "%s; its reason is %s, and its own status says more", tally, ready.Reason)
	}
}
