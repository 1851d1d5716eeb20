package syncs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/synclocks"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/synclock"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// The two halves of the lock exclude each other by reconciler.starting, and both go by the API
// server: a writer is let go only if there is no receiver, and a receiver is created only if there is no such writer.

// lookAgain renews a waiting pod's event, and makes up for news that came while the pods were not known.
const lookAgain = time.Minute

// gates removes the gate from pods whose claims are free. Its unit of work is the claim.
type gates struct{ *reconciler }

func atLock(pod *mounts.Pod) bool { return pod.SyncGate }

func addGates(mgr manager.Manager, r *reconciler) error {
	// Few of a cluster's claims ever have a pod at the lock, and only those are queued.
	waitedFor := func(claimOf func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) (requests []ctrl.Request) {
			key := client.ObjectKey{Namespace: object.GetNamespace(), Name: claimOf(object)}
			if pods, _ := r.Mounts.Pods(key); slices.ContainsFunc(pods, atLock) {
				requests = append(requests, ctrl.Request{NamespacedName: key})
			}
			return requests
		})
	}
	podsChanged := source.Func(func(_ context.Context, q moverrun.Queue) error {
		r.Mounts.Subscribe(func(key types.NamespacedName, pods []*mounts.Pod) {
			if slices.ContainsFunc(pods, atLock) {
				q.Add(ctrl.Request{NamespacedName: key})
			}
		})
		return nil
	})
	return builder.ControllerManagedBy(mgr).Named("sync-gate").WithOptions(moverrun.Options(2)).WatchesRawSource(podsChanged).
		Watches(&corev1.PersistentVolumeClaim{}, waitedFor(client.Object.GetName)).
		Watches(&v1alpha1.Sync{}, waitedFor(func(o client.Object) string { return receiver.claimName(o.(*v1alpha1.Sync)) })).
		Complete(gates{r})
}

// Reconcile looks at the gated pods of one claim.
func (g gates) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	pods, err := g.Mounts.Pods(request.NamespacedName)
	if err != nil {
		// The subscription tells of every gated pod once they are known again.
		return result, nil
	}
	for _, waiting := range pods {
		if !waiting.SyncGate {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: waiting.Name, UID: waiting.UID}}
		why, podErr := g.open(ctx, pod, waiting.Writable)
		if err = errors.Join(err, podErr); why != "" {
			g.Events.Eventf(pod, nil, corev1.EventTypeNormal, "WaitingForSync", kind, "%s", why)
			result.RequeueAfter = lookAgain
		}
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

// open removes a pod's gate, or says why not.
func (g gates) open(ctx context.Context, pod *corev1.Pod, written []string) (why string, err error) {
	// Mounts tells of a receiver's end, and may be ahead of the cache. No more news would come once that has caught up.
	apartFromReceivers := func(lock synclock.Lock) string {
		lock.Receiver = ""
		return lock.Why()
	}
	if why, err = whyLocked(ctx, g.Cache, pod.Namespace, written, apartFromReceivers); why != "" || err != nil {
		return why, err
	}
	g.starting.Lock()
	defer g.starting.Unlock()
	if why, err = whyLocked(ctx, g.Live, pod.Namespace, written, synclock.Lock.Why); why != "" || err != nil {
		return why, err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"schedulingGates":[{"$patch":"delete","name":%q}]}}`, pod.UID, v1alpha1.GateSync)
	if err := g.Client.Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("letting pod %s start: %w", pod.Name, err)
	}
	return "", nil
}

func whyLocked(ctx context.Context, reader client.Reader, namespace string, written []string, why func(synclock.Lock) string) (string, error) {
	for _, claim := range written {
		if lock, err := synclocks.Read(ctx, reader, reader, namespace, claim); err != nil || why(lock) != "" {
			return why(lock), err
		}
	}
	return "", nil
}

// mayReceive is the other half. It is given the target as the API server has it.
func (p *pass) mayReceive(ctx context.Context, target *corev1.PersistentVolumeClaim) bool {
	if target.Annotations[claimmark.PromotionKey] != p.promoted {
		return false
	}
	var pods corev1.PodList
	applications, err := labels.Parse("!" + moverpod.LabelKind)
	if err == nil {
		err = p.Live.List(ctx, &pods, client.InNamespace(target.Namespace), client.MatchingLabelsSelector{Selector: applications})
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether a pod writes the target", "claim", target.Name)
		return false
	}
	return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return synclock.Writes(&pod, target.Name) })
}
