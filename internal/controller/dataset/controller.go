// Package dataset is the controller of Datasets. It has the scheduler place a
// mover for each missing copy, and tells agents by their Nodes' labels which
// copies to make, offer and remove. Package datasetdir has that protocol.
// While movers run, it tells each which others to read from, and has published copies served to them.
//
// Its unit of work is a Dataset's UID, so copies are also freed that outlive their Dataset.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	kind      = "Dataset"
	finalizer = datasetdir.KeyPrefix + "copies"
	byUID     = "metadata.uid"
	workers   = 4
	// batchDelay gathers a burst of changes into one pass.
	batchDelay = 200 * time.Millisecond
	// everyDataset is the request that stands for all, so that a burst of node events lists them once.
	everyDataset = "*"
)

type reconciler struct {
	*moverrun.Runtime
	reporter *reconcile.Reporter[v1alpha1.DatasetStatus]
	poller   *moverrun.Poller[moverapi.Progress]
	memories moverrun.Memories[known]
	// These are set when this replica starts to lead, before the first pass.
	nodes    *nodeClient
	podCache *podCache
	queue    moverrun.Queue
}

// Add adds the controller to a manager.
func Add(ctx context.Context, mgr manager.Manager, runtime *moverrun.Runtime) error {
	r := &reconciler{Runtime: runtime, poller: moverrun.NewPoller(pace, runtime.Status.Progress)}
	var errs [2]error
	r.reporter, errs[0] = reconcile.NewReporter(mgr, &v1alpha1.Dataset{}, "dataset", gauges)
	errs[1] = mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Dataset{}, byUID, func(o client.Object) []string { return []string{string(o.GetUID())} })
	if err := errors.Join(errs[0], errs[1], addShareIndexes(ctx, mgr.GetFieldIndexer())); err != nil {
		return fmt.Errorf("setting up the dataset controller: %w", err)
	}
	keyed := func(key func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []ctrl.Request {
			if key := key(o); key == everyDataset || datasetdir.IsUID(key) {
				return []ctrl.Request{requestFor(key)}
			}
			return nil
		})
	}
	labelled := keyed(func(o client.Object) string { return o.GetLabels()[labelUID] })
	return builder.ControllerManagedBy(mgr).Named("dataset").WithOptions(moverrun.Options(workers)).
		WatchesRawSource(source.Func(func(ctx context.Context, q moverrun.Queue) error { return r.start(ctx, mgr, q) })).
		WatchesRawSource(&r.memories).
		Watches(&v1alpha1.Dataset{}, keyed(func(o client.Object) string { return string(o.GetUID()) })).
		Watches(&v1alpha1.Dataset{}, handler.EnqueueRequestsFromMapFunc(r.otherSides)).
		Watches(&corev1.Pod{}, labelled).
		Watches(&corev1.PersistentVolumeClaim{}, labelled).
		Watches(&corev1.PersistentVolume{}, labelled).
		Watches(&v1alpha1.Profile{}, keyed(func(client.Object) string { return everyDataset })).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
			return r.requests(ctx, client.InNamespace(o.GetName()))
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(r)
}

func requestFor(uid string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Name: uid}}
}

func (r *reconciler) requests(ctx context.Context, options ...client.ListOption) (requests []ctrl.Request) {
	var all v1alpha1.DatasetList
	if err := r.Client.List(ctx, &all, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list Datasets")
	}
	for i := range all.Items {
		requests = append(requests, requestFor(string(all.Items[i].UID)))
	}
	return requests
}

// start follows the nodes and the pods that name claims, which the manager's cache does not.
func (r *reconciler) start(ctx context.Context, mgr manager.Manager, q moverrun.Queue) error {
	r.queue = q
	one := func(uid string) {
		if datasetdir.IsUID(uid) {
			q.AddAfter(requestFor(uid), batchDelay)
			q.AddAfter(requestFor(lastCopies), batchDelay)
		}
	}
	cache, err := startNodeCache(ctx, mgr, one, func() { q.AddAfter(requestFor(everyDataset), time.Second) })
	r.nodes = &nodeClient{nodeCache: cache, writer: r.Client, written: map[string]written{}}
	pods, podsErr := clientFor(mgr, corev1.SchemeGroupVersion.WithKind("Pod"))
	r.podCache = &podCache{ctx: ctx, pods: pods, watches: map[string]*podWatch{}}
	// The index calls back under its lock, so the cache must not block on its first listing.
	_, informerErr := mgr.GetCache().GetInformer(ctx, &v1alpha1.Dataset{})
	if err := errors.Join(err, podsErr, informerErr); err != nil {
		return err
	}
	r.Mounts.Subscribe(func(claim client.ObjectKey, _ []*mounts.Pod) { one(r.copiesBehind(ctx, claim)) })
	return nil
}

// Reconcile makes one pass over the UID that the request names.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	uid := request.Name
	if uid == lastCopies {
		return r.keepLastCopies(ctx)
	}
	if uid == everyDataset {
		r.queue.Add(requestFor(lastCopies))
		for _, each := range r.requests(ctx) {
			r.queue.Add(each)
		}
		return ctrl.Result{}, nil
	}
	nodes, err := r.nodes.read(ctx, uid)
	if reconcile.IsStale(err) {
		return ctrl.Result{RequeueAfter: batchDelay}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	ds, err := r.find(ctx, uid)
	if err != nil {
		return ctrl.Result{}, err
	}
	if ds == nil || ds.DeletionTimestamp != nil {
		r.memories.Forget(request.NamespacedName)
	}
	if ds == nil {
		_, _, err := r.tearDown(ctx, uid, nil, nodes)
		return ctrl.Result{}, err
	}
	if ds.DeletionTimestamp != nil {
		return r.finalize(ctx, ds, nodes)
	}
	if ds.Spec.Source.Dataset != nil {
		return r.reconcileShare(ctx, ds, nodes.poolPath())
	}
	p := r.newPass(ds, nodes)
	outcome, err := p.run(ctx)
	if reconcile.IsStale(err) {
		return ctrl.Result{RequeueAfter: batchDelay}, nil
	} else if err != nil {
		outcome = moverrun.OutcomeOf(err)
	}
	return reconcile.Report(ctx, r.reporter, ds, p.withPeers(), p.status, outcome)
}

// find returns nil only if the API server itself says that no Dataset has the UID.
func (r *reconciler) find(ctx context.Context, uid string) (*v1alpha1.Dataset, error) {
	var cached v1alpha1.DatasetList
	if err := r.Client.List(ctx, &cached, client.MatchingFields{byUID: uid}); err != nil {
		return nil, err
	}
	var key client.ObjectKey
	if len(cached.Items) > 0 {
		key = client.ObjectKeyFromObject(&cached.Items[0])
	} else {
		all := &metav1.PartialObjectMetadataList{}
		all.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		if err := r.Live.List(ctx, all); err != nil {
			return nil, fmt.Errorf("listing Datasets: %w", err)
		}
		i := slices.IndexFunc(all.Items, func(o metav1.PartialObjectMetadata) bool { return string(o.UID) == uid })
		if i < 0 {
			return nil, nil
		}
		key = client.ObjectKeyFromObject(&all.Items[i])
	}
	// NotFound is no proof, as a missing CRD gives it too. The list decides once the cache has caught up.
	ds := &v1alpha1.Dataset{}
	if err := r.Live.Get(ctx, key, ds); err != nil {
		return nil, fmt.Errorf("reading Dataset %s: %w", key, err)
	}
	if string(ds.UID) != uid {
		return nil, nil
	}
	return ds, nil
}

func (r *reconciler) addFinalizer(ctx context.Context, ds *v1alpha1.Dataset) error {
	if slices.Contains(ds.Finalizers, finalizer) {
		return nil
	}
	patch := reconcile.MetadataPatch{ResourceVersion: ds.ResourceVersion, Finalizers: new(append(slices.Clone(ds.Finalizers), finalizer))}
	if err := r.Client.Patch(ctx, ds, patch); err != nil {
		return fmt.Errorf("adding the finalizer: %w", err)
	}
	return nil
}

func (r *reconciler) finalize(ctx context.Context, ds *v1alpha1.Dataset, nodes nodeSnapshot) (ctrl.Result, error) {
	status, wait, err := r.tearDown(ctx, string(ds.UID), ds, nodes)
	if err != nil {
		return reconcile.Report(ctx, r.reporter, ds, ds.Status, ds.Status, reconcile.Of(err))
	}
	if wait != nil {
		return reconcile.Report(ctx, r.reporter, ds, ds.Status, status, *wait)
	}
	if !slices.Contains(ds.Finalizers, finalizer) {
		return ctrl.Result{}, nil
	}
	others := slices.DeleteFunc(slices.Clone(ds.Finalizers), func(f string) bool { return f == finalizer })
	return ctrl.Result{}, client.IgnoreNotFound(r.Client.Patch(ctx, ds, reconcile.MetadataPatch{ResourceVersion: ds.ResourceVersion, Finalizers: &others}))
}
