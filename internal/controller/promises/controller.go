// Package promises warns, and then evicts, the pods that write past their promise of
// disk. Package overrun decides. The controller follows only the NodeDisks, and reads
// a node's pods from the API server when its disk is near the margin.
package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/overrun"
)

type enforcer struct {
	rules overrun.Rules
	// client reads from the cache.
	client client.Client
	live   client.Reader
	nodes  *nodes
	events *reporter
}

// Add registers the controller.
func Add(mgr manager.Manager, rules overrun.Rules) error {
	disks, err := apiutil.RESTClientForGVK(v1alpha1.GroupVersion.WithKind("NodeDisk"), false, false, mgr.GetConfig(), serializer.NewCodecFactory(mgr.GetScheme()), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	e := &enforcer{rules: rules, client: mgr.GetClient(), live: mgr.GetAPIReader(), nodes: newNodes(), events: newReporter(reconcile.NewRecorder(mgr))}
	// It starts only in the leader, so no other replica has figures.
	reports := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		e.nodes.changed = func(name client.ObjectKey) { queue.Add(ctrl.Request{NamespacedName: name}) }
		watch.Start(ctx, watch.Source[*v1alpha1.NodeDisk, report]{
			Client: cache.NewListWatchFromClient(disks, "nodedisks", metav1.NamespaceAll, fields.Everything()), Transform: reportOf, Observer: e.nodes,
		})
		return e.events.export(metrics.Registry)
	})
	return builder.ControllerManagedBy(mgr).Named("promises").WatchesRawSource(reports).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, ReconciliationTimeout: time.Minute}).Complete(e)
}

// Reconcile looks at one node. It needs no timer, as the next report brings the next look.
func (e *enforcer) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	latest, past := e.nodes.get(request.Name)
	if latest.disk == nil {
		e.events.warn(past.told, nil)
		e.nodes.remember(request.Name, nil)
		return ctrl.Result{}, nil
	}
	node, err := e.read(ctx, latest)
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("reading what is promised on node %s: %w", request.Name, err)
	}
	judgement := e.rules.Judge(node, past.memory, time.Now())
	next := &history{memory: judgement.Memory, told: e.events.warn(past.told, judgement.Findings)}
	defer e.nodes.remember(request.Name, next)
	for _, f := range judgement.Evict {
		// Only a refusal lets the next pod be tried. After any other error, this one may be on its way.
		switch err := e.evict(ctx, f.Pod); {
		case err == nil:
			next.memory = overrun.Memory{Evicted: f.Pod.UID}
			e.events.evicted(ctx, f)
		case apierrors.IsTooManyRequests(err) || apierrors.IsForbidden(err):
			e.events.blocked(next.told, f, err)
			continue
		case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
			next.memory = overrun.Memory{}
		default:
			e.events.blocked(next.told, f, err)
		}
		break
	}
	return ctrl.Result{}, nil
}

// evict leaves the pod its grace period, and lets a PodDisruptionBudget refuse.
func (e *enforcer) evict(ctx context.Context, pod *corev1.Pod) error {
	return e.client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
}

func (e *enforcer) read(ctx context.Context, r report) (overrun.Node, error) {
	var pods corev1.PodList
	var profiles v1alpha1.ProfileList
	if err := errors.Join(e.live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": r.disk.Name}), e.client.List(ctx, &profiles)); err != nil {
		return overrun.Node{}, err
	}
	node := overrun.Node{Disk: *r.disk, ReceivedAt: r.receivedAt, Pods: pods.Items, Profiles: profiles.Items}
	// The cache has a claim's class, but not its size.
	cached, live := storage.Through(ctx, e.client), storage.Through(ctx, e.live)
	for i := range node.Pods {
		pod := &node.Pods[i]
		if !slices.ContainsFunc(node.Namespaces, func(ns corev1.Namespace) bool { return ns.Name == pod.Namespace }) {
			var namespace corev1.Namespace
			if err := e.client.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace); client.IgnoreNotFound(err) != nil {
				return node, err
			}
			node.Namespaces = append(node.Namespaces, namespace)
		}
		for _, name := range claims.OfPod(pod) {
			claim, err := cached.Claim(pod.Namespace, name)
			if claim != nil && claim.Spec.VolumeName != "" && overrun.PoolOf(&r.disk.Status, storagehelpers.GetPersistentVolumeClaimClass(claim)) != "" {
				if claim, err = live.Claim(pod.Namespace, name); claim != nil {
					node.Claims = append(node.Claims, *claim)
				}
			}
			if err != nil {
				return node, err
			}
		}
	}
	return node, nil
}
