// Package imports is the controller of Imports. It runs one mover pod at a time
// until the claim is filled, and then releases the pods that wait for that. An
// Import with no claim of its own populates those that name it; see fill.
//
// It keeps nothing in status. Completion is an annotation on the claim, and the
// attempts are one on the Import.
package imports

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	kind    = "Import"
	workers = 8
)

type reconciler struct {
	*moverrun.Runtime
	reporter *reconcile.Reporter[v1alpha1.ImportStatus]
	poller   *moverrun.Poller[moverapi.Progress]
	readings moverrun.Memories[reading]
}

// Add registers the controller, and the two that see to the pods which wait for it.
// The manager's cache must have the index claims.ImportsByClaim.
func Add(ctx context.Context, mgr manager.Manager, runtime *moverrun.Runtime) (err error) {
	r := &reconciler{Runtime: runtime, poller: moverrun.NewPoller(pace, runtime.Status.Progress)}
	if r.reporter, err = reconcile.NewReporter(mgr, &v1alpha1.Import{}, "import", gauges); err != nil {
		return fmt.Errorf("setting up the import controller: %w", err)
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.PersistentVolumeClaim{}, claimsByPopulator, indexByPopulator); err != nil {
		return err
	}
	owners := moverrun.Owners{Object: &v1alpha1.Import{}, List: &v1alpha1.ImportList{}, ByClaim: claims.ImportsByClaim}
	err = r.Watch(mgr, owners).Named("import").WithOptions(moverrun.Options(workers)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(importOfPod)).
		Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(populatorOfObject)).
		Watches(&v1alpha1.Import{}, handler.EnqueueRequestsFromMapFunc(populatorOfObject)).
		WatchesRawSource(&r.readings).
		Complete(r)
	return errors.Join(err, addGates(mgr, runtime), addEarly(mgr, runtime), addInjected(mgr, runtime))
}

// importOfPod goes by name, not by owner, to find the pods of deleted Imports too.
func importOfPod(_ context.Context, pod client.Object) []ctrl.Request {
	name, ok := strings.CutPrefix(pod.GetName(), podPrefix)
	if !ok || pod.GetLabels()[moverpod.LabelKind] != kind {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}}}
}

// Reconcile makes one pass over an Import.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	im, imErr := moverrun.Find[v1alpha1.Import](ctx, r.Cache, request.Namespace, request.Name)
	pod, podErr := r.FindPod(ctx, kind, request.Namespace, podPrefix+request.Name)
	if err := errors.Join(imErr, podErr); err != nil {
		return ctrl.Result{}, err
	}
	if im != nil && im.DeletionTimestamp != nil {
		im = nil
	}
	result, err := r.populate(ctx, request.NamespacedName, im)
	if im == nil || im.Spec.Target.ClaimName == "" {
		r.readings.Forget(request.NamespacedName)
		return result, errors.Join(err, r.DeletePod(ctx, pod))
	} else if err != nil {
		return result, err
	}

	p := r.newPass(im, r.Observe(ctx, im, pod))
	outcome, err := p.run(ctx)
	switch {
	case reconcile.IsStale(err):
		return ctrl.Result{RequeueAfter: reconcile.StaleRetry}, nil
	case err != nil:
		return p.report(ctx, moverrun.OutcomeOf(err))
	}
	return p.report(ctx, outcome.After(p.mover.LookAgain()))
}
