package syncs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	// annotationSourcePass has the id of the pass that a temporary snapshot or claim is for.
	annotationSourcePass = moverpod.KeyPrefix + "source-pass"
	// annotationTaken is on a temporary claim, and says when its snapshot was taken.
	annotationTaken = moverpod.KeyPrefix + "taken"

	// contentWithin is how long the snapshot controller gets to take up a snapshot that is no longer wanted.
	contentWithin = time.Minute
)

// temporary is a Sync's snapshot of its source, and the claim restored from it. Each is nil if it does not exist.
type temporary struct {
	snapshot *snapshot
	claim    *corev1.PersistentVolumeClaim
	// foreign is set if one of the names is taken by something that was not made for a Sync.
	foreign bool
	// warning is the latest about a claim that is slow to be bound.
	warning string
}

func (t temporary) objects() (objects []client.Object) {
	if t.claim != nil {
		objects = append(objects, t.claim)
	}
	if t.snapshot != nil {
		objects = append(objects, t.snapshot)
	}
	return objects
}

// isFor reports whether all that there is can serve that pass.
func (t temporary) isFor(pass string) bool {
	orphaned := t.claim != nil && t.claim.Spec.VolumeName == "" && t.snapshot == nil
	return !orphaned && !slices.ContainsFunc(t.objects(), func(o client.Object) bool {
		return o.GetDeletionTimestamp() != nil || o.GetAnnotations()[annotationSourcePass] != pass
	})
}

// takenAt is zero if there is no claim.
func (t temporary) takenAt() time.Time {
	if t.claim == nil {
		return time.Time{}
	}
	taken, _ := time.Parse(time.RFC3339, t.claim.Annotations[annotationTaken])
	return cmp.Or(taken, t.claim.CreationTimestamp.Time)
}

func isReady(v *snapshot) bool {
	return v.Status != nil && v.Status.ReadyToUse != nil && *v.Status.ReadyToUse
}

// findTemporary also finds those of an earlier Sync of that name. It asks the API server for the snapshot, if there may be one.
func (r *reconciler) findTemporary(ctx context.Context, sync client.ObjectKey, mayHaveSnapshot bool) (t temporary, err error) {
	name := claims.SnapshotName(sync.Name)
	if t.claim, err = moverrun.Find[corev1.PersistentVolumeClaim](ctx, r.Cache, sync.Namespace, name); err != nil {
		return t, err
	}
	if t.claim != nil && t.claim.Labels[v1alpha1.LabelSync] != sync.Name {
		t.claim, t.foreign = nil, true
	}
	if !mayHaveSnapshot {
		return t, nil
	}
	if api, err := r.classes.get(ctx, r.Live); err != nil || !api.installed {
		return t, err
	}
	if t.snapshot, err = moverrun.Find[snapshot](ctx, r.Live, sync.Namespace, name); err != nil && !isAbsent(err) {
		return t, fmt.Errorf("reading VolumeSnapshot %s: %w", name, err)
	}
	if t.snapshot != nil && t.snapshot.Labels[v1alpha1.LabelSync] != sync.Name {
		t.snapshot, t.foreign = nil, true
	}
	return t, nil
}

func (p *pass) gatherTemporary(ctx context.Context) (err error) {
	noSnapshot := &p.memory.Known.noSnapshot
	p.temporary, err = p.findTemporary(ctx, client.ObjectKeyFromObject(p.sync), !*noSnapshot)
	*noSnapshot = err == nil && p.temporary.snapshot == nil && !p.temporary.foreign
	if !p.method.bySnapshot {
		// A fault of the snapshot API must not stop a Sync that has no use for it. The next pass looks again.
		return nil
	}
	if claim := p.temporary.claim; claim != nil && claim.Spec.VolumeName == "" && p.now.Sub(claim.CreationTimestamp.Time) > lookSoon {
		p.temporary.warning = p.lastWarning(ctx, claim)
	}
	return err
}

func (p *pass) lastWarning(ctx context.Context, claim *corev1.PersistentVolumeClaim) string {
	var events corev1.EventList
	err := p.Live.List(ctx, &events, client.InNamespace(claim.Namespace), client.Limit(100),
		client.MatchingFields{"involvedObject.uid": string(claim.UID), "type": corev1.EventTypeWarning})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell why a claim is not bound", "claim", claim.Name)
	}
	if len(events.Items) == 0 {
		return ""
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message
}

// applyTemporary carries out the plan's step. A refusal, as by a quota, fails the pass.
func (p *pass) applyTemporary(ctx context.Context, owner *moverrun.Owner) (err error) {
	if p.step == removeTemporary {
		return p.dropTemporary(ctx)
	}
	// This cannot wait for the end of the pass, as the snapshot may be deleted with its Sync or its namespace.
	if v, known := p.temporary.snapshot, &p.memory.Known; v != nil && v.UID != known.dropsContent && contentOf(v) != "" {
		if _, err := p.dropContentWith(ctx, v); err != nil {
			return err
		}
		known.dropsContent = v.UID
	}
	switch p.step {
	case takeSnapshot:
		err = p.createSnapshot(ctx)
	case restoreSnapshot:
		err = p.restore(ctx)
	}
	_, refused := moverpod.Refusal(err)
	switch {
	case apierrors.IsAlreadyExists(err):
		return reconcile.ErrStale
	case !refused && !errors.Is(err, errSpareVolume):
		return err
	}
	planner{&p.facts, p.plan}.failPass(err.Error())
	// The change to the record brings the pass that tells of it.
	return cmp.Or(owner.Store(ctx, &p.movers[sender].Attempts), p.dropTemporary(ctx), reconcile.ErrStale)
}

func (p *pass) dropTemporary(ctx context.Context) error {
	again, err := p.deleteTemporary(ctx, p.temporary)
	p.outcome = p.outcome.After(again)
	return err
}

func (p *pass) temporaryMeta() metav1.ObjectMeta {
	m := ownedBy(p.sync, claims.SnapshotName(p.sync.Name))
	m.Annotations = map[string]string{annotationSourcePass: p.sourcePass.id}
	return m
}

func (p *pass) createSnapshot(ctx context.Context) error {
	v := &snapshot{ObjectMeta: p.temporaryMeta()}
	v.Spec.Source.PersistentVolumeClaimName, v.Spec.VolumeSnapshotClassName = &p.ends[sender].claim.Name, &p.method.class
	p.memory.Known.noSnapshot = false
	if err := p.Client.Create(ctx, v); err != nil {
		return fmt.Errorf("creating VolumeSnapshot %s: %w", v.Name, err)
	}
	return nil
}

var errSpareVolume = errors.New("a claim would be bound to it, and not restored from the snapshot")

func (p *pass) restore(ctx context.Context) error {
	v, source := p.temporary.snapshot, p.ends[sender].claim
	var volumes corev1.PersistentVolumeList
	size, err := p.sizeOf(ctx, source)
	if err := errors.Join(err, p.Cache.List(ctx, &volumes, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	for i := range volumes.Items {
		if spare := &volumes.Items[i]; spare.Status.Phase == corev1.VolumeAvailable && spare.Spec.StorageClassName == p.method.storageClass {
			return fmt.Errorf("volume %s of the storage class %s has no claim: %w", spare.Name, p.method.storageClass, errSpareVolume)
		}
	}
	if least := v.Status.RestoreSize; least != nil && least.Cmp(size) > 0 {
		size = *least
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: p.temporaryMeta(), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: source.Spec.AccessModes, VolumeMode: source.Spec.VolumeMode, StorageClassName: &p.method.storageClass,
		Resources:  corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		DataSource: &corev1.TypedLocalObjectReference{APIGroup: new(snapshotv1.GroupName), Kind: "VolumeSnapshot", Name: v.Name},
	}}
	// The driver's time is by the storage's clock, and counts only where it can be right.
	taken := v.CreationTimestamp.Time
	if cut := v.Status.CreationTime; cut != nil && cut.After(taken) && cut.Time.Before(p.now) {
		taken = cut.Time
	}
	claim.Annotations[annotationTaken] = taken.UTC().Format(time.RFC3339)
	if err := p.Client.Create(ctx, claim); err != nil {
		return fmt.Errorf("creating claim %s: %w", claim.Name, err)
	}
	return nil
}

// sizeOf asks the API server, as the cache has no sizes.
func (r *reconciler) sizeOf(ctx context.Context, cached *corev1.PersistentVolumeClaim) (resource.Quantity, error) {
	var claim corev1.PersistentVolumeClaim
	if err := r.Live.Get(ctx, client.ObjectKeyFromObject(cached), &claim); err != nil {
		return resource.Quantity{}, fmt.Errorf("reading claim %s: %w", cached.Name, err)
	}
	if size := claim.Status.Capacity.Storage(); !size.IsZero() {
		return *size, nil
	}
	return *claim.Spec.Resources.Requests.Storage(), nil
}

// deleteTemporary need not wait for the sender, as Kubernetes keeps a claim until its pods are gone. It says when to come back, or zero.
func (r *reconciler) deleteTemporary(ctx context.Context, t temporary) (again time.Duration, err error) {
	if v := t.snapshot; v != nil {
		found, err := r.dropContentWith(ctx, v)
		if err != nil {
			return 0, err
		}
		if !found && v.Status == nil && time.Since(v.CreationTimestamp.Time) < contentWithin {
			// The snapshot controller may be making the content now, and a class could retain that for ever.
			t.snapshot, again = nil, lookSoon
		}
	}
	for _, object := range t.objects() {
		if err := r.Delete(ctx, object); err != nil {
			return 0, fmt.Errorf("deleting the temporary claim and snapshot %s: %w", object.GetName(), err)
		}
	}
	return again, nil
}

// contentOf is empty until the status names the snapshot's VolumeSnapshotContent.
func contentOf(v *snapshot) string {
	if v.Status == nil {
		return ""
	}
	return ptr.Deref(v.Status.BoundVolumeSnapshotContentName, "")
}

// dropContentWith has the storage's snapshot go with a temporary VolumeSnapshot, even if its class retains others.
func (r *reconciler) dropContentWith(ctx context.Context, v *snapshot) (found bool, err error) {
	// The snapshot controller makes it under this name before it says so in the status.
	content := &snapshotv1.VolumeSnapshotContent{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(contentOf(v), "snapcontent-"+string(v.UID))}}
	err = r.Client.Patch(ctx, content, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"deletionPolicy":"Delete"}}`)))
	if err != nil && !isAbsent(err) {
		return false, fmt.Errorf("setting the deletionPolicy of VolumeSnapshotContent %s: %w", content.Name, err)
	}
	return err == nil, nil
}
