// Package syncs is the controller of Syncs. It keeps one long-lived mover pod for
// each side that is in this cluster, and takes snapshots between their passes.
//
// A pass gathers facts, has the pure function decide turn them into a plan, and
// acts. It never waits for a mover: figures and snapshots come from goroutines of
// each Sync's own. Pod names are fixed, so the API server itself refuses a second
// receiver while the first may still be running.
package syncs

import (
	"context"
	"errors"
	"fmt"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	kind    = moverpod.SyncKind
	workers = 8

	// The cache's indexes of Syncs.
	byClaim  = "claim"
	byTarget = "target"
)

type reconciler struct {
	*moverrun.Runtime
	client   client.Client
	reporter *reconcile.Reporter[v1alpha1.SyncStatus]
	events   events.EventRecorder
	metrics  *counters
	memories memories
	poller   *poller
	turns    turns
}

// Add registers the controller. The manager's cache must have the index
// claims.ImportsByClaim, and needs only the Services that have v1alpha1.LabelSync.
func Add(ctx context.Context, mgr manager.Manager, runtime *moverrun.Runtime) error {
	r := &reconciler{
		Runtime: runtime, client: mgr.GetClient(), events: mgr.GetEventRecorder("kubestow.io/manager"),
		poller: newPoller(askStatus(runtime.Status)),
	}
	var errs [2]error
	r.reporter, errs[0] = reconcile.NewReporter(mgr, &v1alpha1.Sync{}, "sync", gauges)
	r.metrics, errs[1] = newCounters(&r.memories)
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
	if err := errors.Join(errs[0], errs[1], index(byClaim, sender, receiver), index(byTarget, receiver), snapshotv1.AddToScheme(mgr.GetScheme())); err != nil {
		return fmt.Errorf("setting up the sync controller: %w", err)
	}

	owners := moverrun.Owners{Object: &v1alpha1.Sync{}, List: &v1alpha1.SyncList{}, ByClaim: byClaim}
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return r.Watch(mgr, owners).Named("sync").WithOptions(moverrun.Options(workers)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(syncOf)).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(syncOf)).
		Watches(&v1alpha1.Import{}, r.ByClaim(owners, func(o client.Object) string { return o.(*v1alpha1.Import).Spec.Target.ClaimName }), specChanged).
		Watches(&v1alpha1.Sync{}, r.ByClaim(owners, func(o client.Object) string { return o.(*v1alpha1.Sync).Spec.Target.ClaimName }), specChanged).
		WatchesRawSource(source.Func(func(ctx context.Context, q moverrun.Queue) error {
			r.memories.start(ctx, func(key types.NamespacedName) { q.Add(ctrl.Request{NamespacedName: key}) })
			return nil
		})).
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
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	p := &pass{reconciler: r, facts: facts{now: time.Now(), image: r.Image}}
	if p.sync, err = moverrun.Find[v1alpha1.Sync](ctx, r.Cache, request.Namespace, request.Name); err != nil {
		return result, err
	}
	for _, s := range sides {
		pod, err := moverrun.Find[corev1.Pod](ctx, r.Cache, request.Namespace, s.podName(request.Name))
		if err != nil {
			return result, err
		}
		if pod != nil && pod.Labels[moverpod.LabelKind] == kind {
			p.ends[s].pod = pod
		}
	}
	if p.sync == nil || p.sync.DeletionTimestamp != nil {
		r.memories.forget(request.NamespacedName)
		// Not left to the garbage collector: an orphaned receiver would have no guard.
		return result, errors.Join(r.remove(ctx, p.ends[receiver].pod), r.remove(ctx, p.ends[sender].pod))
	}

	p.memory = r.memories.of(p.sync)
	switch err := p.run(ctx); {
	case reconcile.IsStale(err):
		// A watch is about to bring what this pass lacked.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		p.outcome, p.running = reconcile.Of(err), false
	default:
		p.follow()
	}
	return p.report(ctx)
}
