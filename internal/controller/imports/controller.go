// Package imports is the controller of Imports. It runs one mover pod at a time
// until the claim is filled, and then releases the pods that wait for that.
//
// It keeps nothing in status. Completion is an annotation on the claim, and the
// attempts are one on the Import. The pod's name is fixed, so the API server
// itself refuses a second mover while the first may still be running.
package imports

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	kind = "Import"
	// workers are many, as one may wait seconds for a mover that does not answer.
	workers = 16
)

type reconciler struct {
	*moverrun.Runtime
	client   client.Client
	reporter *reconcile.Reporter[v1alpha1.ImportStatus]
	events   events.EventRecorder
	metrics  *counters
	progress progressBook
}

// Add registers the controller, and the one that removes the scheduling gate. The
// manager's cache must have the index claims.ImportsByClaim.
func Add(mgr manager.Manager, runtime *moverrun.Runtime) error {
	r := &reconciler{Runtime: runtime, client: mgr.GetClient(), events: mgr.GetEventRecorder("kubestow.io/manager")}
	var errs [2]error
	r.reporter, errs[0] = reconcile.NewReporter(mgr, &v1alpha1.Import{}, "import", gauges)
	r.metrics, errs[1] = newCounters()
	if err := errors.Join(errs[:]...); err != nil {
		return fmt.Errorf("setting up the import controller: %w", err)
	}
	owners := moverrun.Owners{Object: &v1alpha1.Import{}, List: &v1alpha1.ImportList{}, ByClaim: claims.ImportsByClaim}
	err := r.Watch(mgr, owners).Named("import").WithOptions(moverrun.Options(workers)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(importOfPod)).
		Complete(r)
	return errors.Join(err, addGates(mgr, r))
}

func ofClaim(claim types.NamespacedName) []client.ListOption {
	return []client.ListOption{client.InNamespace(claim.Namespace), client.MatchingFields{claims.ImportsByClaim: claim.Name}}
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
	p := &pass{reconciler: r, now: time.Now()}
	var errs [2]error
	p.im, errs[0] = moverrun.Find[v1alpha1.Import](ctx, r.Cache, request.Namespace, request.Name)
	p.pod, errs[1] = moverrun.Find[corev1.Pod](ctx, r.Cache, request.Namespace, podPrefix+request.Name)
	if err := errors.Join(errs[:]...); err != nil {
		return ctrl.Result{}, err
	}
	if p.pod != nil && p.pod.Labels[moverpod.LabelKind] != kind {
		p.pod = nil
	}
	if p.im == nil || p.im.DeletionTimestamp != nil {
		r.progress.forget(request.NamespacedName)
		return ctrl.Result{}, p.deletePod(ctx)
	}

	outcome, err := p.run(ctx)
	switch {
	case reconcile.IsStale(err):
		// A watch is about to bring what this pass lacked.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		outcome = reconcile.Of(err)
		outcome.Message = moverpod.Redact(outcome.Message)
	}
	return p.report(ctx, outcome)
}
