package syncs

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/internal/policy/claims"
)

// reclaimer has the volumes of temporary claims deleted with them. A storage class that
// retains its volumes, as those of databases often do, would otherwise keep one for each pass.
// It goes by the volume alone, which may appear after its claim and its Sync are gone.
type reclaimer struct{ client client.Client }

func addReclaimer(mgr manager.Manager) error {
	wanted := predicate.NewPredicateFuncs(func(o client.Object) bool { return outlastsTemporaryClaim(o.(*corev1.PersistentVolume)) })
	return builder.ControllerManagedBy(mgr).Named("sync-volumes").For(&corev1.PersistentVolume{}, builder.WithPredicates(wanted)).
		Complete(ctrl.AsReconciler(mgr.GetClient(), reclaimer{mgr.GetClient()}))
}

// outlastsTemporaryClaim is false for a volume that was there before the claim, and may have someone's data.
func outlastsTemporaryClaim(pv *corev1.PersistentVolume) bool {
	madeForIt := pv.Annotations[volume.AnnDynamicallyProvisioned] != "" && pv.Annotations[volume.AnnBoundByController] == ""
	return claims.HasTemporaryClaim(pv) && madeForIt && pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete
}

// Reconcile implements ctrl.ObjectReconciler.
func (r reclaimer) Reconcile(ctx context.Context, pv *corev1.PersistentVolume) (ctrl.Result, error) {
	if !outlastsTemporaryClaim(pv) {
		return ctrl.Result{}, nil
	}
	patch := client.MergeFromWithOptions(pv.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
	if err := r.client.Patch(ctx, pv, patch); !apierrors.IsConflict(err) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// The change that came between brings another pass.
	return ctrl.Result{}, nil
}
