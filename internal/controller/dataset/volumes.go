package dataset

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	// labelUID is on a Dataset's pods, claims and volumes.
	labelUID    = datasetdir.KeyPrefix + "uid"
	labelAccess = datasetdir.KeyPrefix + "access"

	// foreignRecheck is how often a claim or a pod that is not ours, and so not watched, is read again.
	foreignRecheck = 10 * time.Second
)

// A localVolume is a volume and its claim, which lead to one directory of a copy on
// whichever node a pod is.
type localVolume struct {
	uid, volume string
	// owner is the UID of the Dataset that has the copies, if that is another.
	owner string
	// dir is also the value of labelAccess, unless it is empty.
	dir     string
	mode    corev1.PersistentVolumeAccessMode
	options []string
	nodes   corev1.NodeSelectorRequirement
}

func readerVolume(uid string) localVolume {
	return localVolume{
		uid: uid, volume: datasetdir.ReaderVolume(uid), dir: datasetdir.Data, mode: corev1.ReadOnlyMany, options: []string{"ro"},
		nodes: corev1.NodeSelectorRequirement{Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpIn, Values: []string{string(datasetdir.Ready)}},
	}
}

func stagingVolume(uid string) localVolume {
	return localVolume{
		uid: uid, volume: datasetdir.StagingName(uid), dir: datasetdir.Staging, mode: corev1.ReadWriteMany,
		nodes: corev1.NodeSelectorRequirement{
			Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpNotIn, Values: []string{string(datasetdir.Ready), string(datasetdir.Removing)},
		},
	}
}

// peerVolume leads to the whole directory of a copy, in whatever state.
func peerVolume(uid string) localVolume {
	return localVolume{
		uid: uid, volume: datasetdir.PeerName(uid), mode: corev1.ReadOnlyMany, options: []string{"ro"},
		nodes: corev1.NodeSelectorRequirement{Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpNotIn, Values: []string{string(datasetdir.Removing)}},
	}
}

func ownedBy(ds *v1alpha1.Dataset) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: ds.Name, UID: ds.UID, Controller: new(true)}}
}

func (v localVolume) claimName(ds *v1alpha1.Dataset) string {
	if v.dir == datasetdir.Data {
		return ds.Name
	}
	return v.volume
}

func (v localVolume) labels() map[string]string {
	return map[string]string{labelUID: v.uid, labelAccess: cmp.Or(v.dir, "peer")}
}

func (v localVolume) path(pool string) string {
	return path.Join(pool, datasetdir.Dir(cmp.Or(v.owner, v.uid)), v.dir)
}

// claim selects its volume and does not name it: Kubernetes would then bind it only at its next resync.
func (v localVolume) claim(ds *v1alpha1.Dataset, ranges []corev1.LimitRange) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ds.Namespace, Name: v.claimName(ds), Labels: v.labels(),
			OwnerReferences: ownedBy(ds),
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{v.mode}, StorageClassName: new(""),
			Selector:  &metav1.LabelSelector{MatchLabels: v.labels()},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: leastRequest(ranges)}},
		},
	}
}

// leastRequest is as little as the LimitRanges admit. Copies count against
// maxDatasetStorage, and not again for each claim against a ResourceQuota.
func leastRequest(ranges []corev1.LimitRange) resource.Quantity {
	request := resource.MustParse("1Mi")
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			if least := item.Min.Storage(); item.Type == corev1.LimitTypePersistentVolumeClaim && least.Cmp(request) > 0 {
				request = *least
			}
		}
	}
	return request
}

// volumeFor can be bound to this one claim only, and is retained after it, so no other ever gets it.
func (v localVolume) volumeFor(claim *corev1.PersistentVolumeClaim, pool string, size resource.Quantity) *corev1.PersistentVolume {
	if request := claim.Spec.Resources.Requests.Storage(); size.Cmp(*request) < 0 {
		size = *request
	}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: v.volume, Labels: v.labels()},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: corev1.ResourceList{corev1.ResourceStorage: size}, AccessModes: []corev1.PersistentVolumeAccessMode{v.mode}, MountOptions: v.options,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: v.path(pool)}},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{v.nodes}}},
			}},
		},
	}
}

// provideClaim creates the claim. reserved is what its volume is bound to, if that exists.
func (r *reconciler) provideClaim(ctx context.Context, ds *v1alpha1.Dataset, v localVolume, reserved *corev1.ObjectReference) (*corev1.PersistentVolumeClaim, error) {
	claim, name := &corev1.PersistentVolumeClaim{}, v.claimName(ds)
	err := r.Live.Get(ctx, client.ObjectKey{Namespace: ds.Namespace, Name: name}, claim)
	if apierrors.IsNotFound(err) {
		var ranges corev1.LimitRangeList
		if err := r.Cache.List(ctx, &ranges, client.InNamespace(ds.Namespace)); err != nil {
			return nil, fmt.Errorf("listing LimitRanges: %w", err)
		}
		claim = v.claim(ds, ranges.Items)
		err = r.Client.Create(ctx, claim)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("providing claim %s: %w", name, err)
	// A claim that has the volume is ours, whatever a tenant has made of its owners: admission lets pods write one that is not.
	case (reserved == nil || reserved.UID != claim.UID) && (!metav1.IsControlledBy(claim, ds) || claim.Spec.VolumeName != "" && claim.Spec.VolumeName != v.volume):
		return nil, reconcile.Stalled(reasonClaimExists, "claim %s exists and is not this Dataset's; delete it, or give the Dataset another name", name).After(foreignRecheck)
	case claim.DeletionTimestamp != nil:
		return nil, reconcile.Waiting(reasonClaimPending, "claim %s is being deleted, and is made again once no pod uses it", name)
	}
	return claim, nil
}

// provide creates the claim, and its volume in that pool. It returns nil once the claim is bound, and else an error that says why not.
func (r *reconciler) provide(ctx context.Context, ds *v1alpha1.Dataset, v localVolume, pool string) error {
	volume, name := &corev1.PersistentVolume{}, v.claimName(ds)
	if err := r.Live.Get(ctx, client.ObjectKey{Name: v.volume}, volume); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("providing volume %s: %w", v.volume, err)
	}
	claim, err := r.provideClaim(ctx, ds, v, volume.Spec.ClaimRef)
	switch {
	case err != nil:
		return err
	case volume.UID == "" && pool == "":
		return reconcile.Waiting(reasonNoDataPool, "no node reports the pool %q; it must be in the chart's pools, and stow-agent must be running", v1alpha1.DataPool)
	case volume.UID == "":
		if v.dir == datasetdir.Data {
			if err := r.checkConsumers(ctx, ds, claim); err != nil {
				return err
			}
		}
		err = r.Client.Create(ctx, v.volumeFor(claim, pool, ds.Spec.Size))
	case volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID:
		err = r.Delete(ctx, volume)
	case pool != "" && (volume.Spec.Local == nil || volume.Spec.Local.Path != v.path(pool)):
		return reconcile.Stalled(reasonPoolMoved, "the pool %q has moved to %s since claim %s was made; delete the claim to have it made again", v1alpha1.DataPool, pool, name)
	case claim.Status.Phase == corev1.ClaimBound:
		return nil
	}
	if err != nil {
		return fmt.Errorf("providing volume %s: %w", v.volume, err)
	}
	return reconcile.Waiting(reasonClaimPending, "claim %s is not bound yet", name)
}

// withdraw deletes the claim or else its volume, and returns the claim's name while pods keep it. ds is nil if it is gone.
func (r *reconciler) withdraw(ctx context.Context, ds *v1alpha1.Dataset, v localVolume) (inUse string, err error) {
	volume, claim := &corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}
	if err := r.Live.Get(ctx, client.ObjectKey{Name: v.volume}, volume); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	ref := volume.Spec.ClaimRef
	switch {
	case ds != nil:
		err = r.Live.Get(ctx, client.ObjectKey{Namespace: ds.Namespace, Name: v.claimName(ds)}, claim)
	case ref != nil:
		err = r.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, claim)
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return "", err
	case claim.UID != "" && (ref != nil && ref.UID == claim.UID || ds != nil && metav1.IsControlledBy(claim, ds) && claim.Spec.VolumeName == ""):
		return claim.Name, r.Delete(ctx, claim)
	case volume.UID != "":
		return "", r.Delete(ctx, volume)
	}
	return "", nil
}
