// Package syncs is the controller of Syncs. It keeps one long-lived mover pod for
// each side that is in this cluster, and takes snapshots between their passes. Where
// the source is read from snapshots, each of those passes has a sender of its own.
//
// A pass gathers facts, has the pure function decide turn them into a plan, and
// acts. It never waits for a mover: figures and snapshots come from goroutines of
// each Sync's own.
package syncs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/synclock"
)

const (
	kind    = moverpod.SyncKind
	workers = 8

	// The cache's indexes of Syncs.
	byClaim  = "claim"
	byTarget = synclock.SyncsByTarget
)

type reconciler struct {
	*moverrun.Runtime
	reporter *reconcile.Reporter[v1alpha1.SyncStatus]
	memories moverrun.Memories[known]
	poller   *poller
	turns    turns
	classes  classCache
	// starting is shared by those who create a mover, and excludes letting a writer start.
	starting sync.RWMutex
}

// Add registers the controller. The manager's cache must have the index
// claims.ImportsByClaim, and needs only the Services that have v1alpha1.LabelSync.
func Add(ctx context.Context, mgr manager.Manager, runtime *moverrun.Runtime) error {
	r := &reconciler{Runtime: runtime, poller: moverrun.NewPoller(pace, askStatus(runtime.Status))}
	var errs [2]error
	r.reporter, errs[0] = reconcile.NewReporter(mgr, &v1alpha1.Sync{}, "sync", gauges)
	errs[1] = metrics.Registry.Register(collector{&r.memories})
	index := func(name string, of ...side) error {
		return mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Sync{}, name, func(object client.Object) (names []string) {
			for _, s := range of {
				if claim := s.claimName(object.(*v1alpha1.Sync)); claim != "" {
					names = append(names, claim)
				}
			}
			return names
		})
	}
	// Snapshots are never cached, so the manager runs without their CRDs.
	if err := errors.Join(errs[0], errs[1], index(byClaim, sender, receiver), index(byTarget, receiver), addGates(mgr, r), addReclaimer(mgr), snapshotv1.AddToScheme(mgr.GetScheme())); err != nil {
		return fmt.Errorf("setting up the sync controller: %w", err)
	}

	owners := moverrun.Owners{Object: &v1alpha1.Sync{}, List: &v1alpha1.SyncList{}, ByClaim: byClaim}
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return r.Watch(mgr, owners).Named("sync").WithOptions(moverrun.Options(workers)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(syncOf)).
		Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(syncOf)).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(syncOf)).
		Watches(&v1alpha1.Import{}, r.ByClaim(owners, func(o client.Object) string { return o.(*v1alpha1.Import).Spec.Target.ClaimName }), specChanged).
		Watches(&v1alpha1.Sync{}, r.ByClaim(owners, func(o client.Object) string { return o.(*v1alpha1.Sync).Spec.Target.ClaimName }), specChanged).
		WatchesRawSource(&r.memories).
		Complete(r)
}

// syncOf goes by label, not by owner, to find the pods of deleted Syncs too.
func syncOf(_ context.Context, object client.Object) []ctrl.Request {
	name := object.GetLabels()[v1alpha1.LabelSync]
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}}
}

// Reconcile makes one pass over a Sync.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var pods [len(sides)]*corev1.Pod
	var errs [len(sides)]error
	for _, s := range sides {
		pods[s], errs[s] = r.FindPod(ctx, kind, request.Namespace, s.podName(request.Name))
	}
	sync, err := moverrun.Find[v1alpha1.Sync](ctx, r.Cache, request.Namespace, request.Name)
	if err := errors.Join(err, errs[receiver], errs[sender]); err != nil {
		return ctrl.Result{}, err
	}
	if sync == nil || sync.DeletionTimestamp != nil {
		r.memories.Forget(request.NamespacedName)
		// Not left to the garbage collector: an orphaned receiver would have no guard.
		t, err := r.findTemporary(ctx, request.NamespacedName, true)
		podsErr := r.deletePods(ctx, pods)
		again, deleteErr := r.deleteTemporary(ctx, t)
		if err := errors.Join(err, podsErr, deleteErr); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: again}, nil
	}

	p := &pass{reconciler: r, facts: facts{now: time.Now(), sync: sync, image: r.Image}, plan: &plan{}, memory: r.memories.Of(sync, knownFrom(sync))}
	switch err := p.run(ctx, pods); {
	case reconcile.IsStale(err):
		return ctrl.Result{RequeueAfter: reconcile.StaleRetry}, nil
	case err != nil:
		p.outcome, p.running = moverrun.OutcomeOf(err), false
	default:
		p.follow()
		p.guardMovers(ctx, pods)
	}
	return p.report(ctx)
}

func (r *reconciler) deletePods(ctx context.Context, pods [len(sides)]*corev1.Pod) error {
	return errors.Join(r.DeletePod(ctx, pods[receiver]), r.DeletePod(ctx, pods[sender]))
}
