package syncs

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// mixedModes says why two claims of this cluster cannot be synced. Between clusters, the movers find that out.
func (f *facts) mixedModes() (reconcile.Outcome, bool) {
	block, files := f.ends[sender].claim, f.ends[receiver].claim
	if block == nil || files == nil || claims.IsBlock(block) == claims.IsBlock(files) {
		return reconcile.Outcome{}, false
	}
	if claims.IsBlock(files) {
		block, files = files, block
	}
	return reconcile.Stalled(string(moverapi.ReasonVolumeModeMismatch),
		"claim %s has volumeMode Block and claim %s has Filesystem; make the target again with the source's volumeMode", block.Name, files.Name), true
}

// ensureStateClaim gives a Block target the claim for its receiver's state and journal, unless the user has.
// It belongs to the target, and so lasts as long as the state inside a Filesystem target does.
func (p *pass) ensureStateClaim(ctx context.Context) error {
	target := p.ends[receiver].claim
	if !claims.IsBlock(target) {
		return nil
	}
	name := claims.SyncStateName(target.Name)
	state, err := moverrun.Find[corev1.PersistentVolumeClaim](ctx, p.Live, target.Namespace, name)
	if err != nil {
		return fmt.Errorf("reading claim %s: %w", name, err)
	}
	if state != nil {
		owner := metav1.GetControllerOfNoCopy(state)
		switch {
		case state.DeletionTimestamp != nil, owner != nil && owner.Kind == claimKind && owner.UID != target.UID:
			return reconcile.Waiting("ClaimDeleting", "the receiver starts once claim %s, which has the state of an earlier copy, is gone", name).After(lookSoon)
		case claims.IsBlock(state):
			return reconcile.Stalled(string(moverapi.ReasonVolumeModeMismatch), "claim %s is for the receiver's state, and must have volumeMode Filesystem", name).After(5 * lookSoon)
		}
		return nil
	}
	size, err := p.sizeOf(ctx, target)
	if err != nil {
		return err
	}
	if err := client.IgnoreAlreadyExists(p.Client.Create(ctx, stateClaim(target, size))); err != nil {
		return fmt.Errorf("creating claim %s for the receiver's state and journal: %w", name, err)
	}
	return nil
}

const claimKind = "PersistentVolumeClaim"

// stateClaim has room for a pass that changes all of the target, and for its own filesystem.
func stateClaim(target *corev1.PersistentVolumeClaim, size resource.Quantity) *corev1.PersistentVolumeClaim {
	const mebibyte = 1 << 20
	room := resource.NewQuantity((size.Value()/mebibyte*11/10+64)*mebibyte, resource.BinarySI)
	state := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: target.Namespace, Name: claims.SyncStateName(target.Name),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: claimKind, Name: target.Name, UID: target.UID, Controller: new(true)}},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *room}},
		},
	}
	// A target that was bound by hand has no class, and its state gets the default one.
	if class := claims.ClassOf(target, nil); class != "" {
		state.Spec.StorageClassName = &class
	}
	return state
}
