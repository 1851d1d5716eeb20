package imports

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/watch"
)

// remindAfter renews a waiting pod's event before the API server drops it, after an hour.
const remindAfter = 20 * time.Minute

// gates removes the scheduling gate from pods whose claims are filled. Its unit of work is the claim.
type gates struct{ *moverrun.Runtime }

// addGates queues only claims with a gated pod, as a cluster has others by the ten thousand.
func addGates(mgr manager.Manager, r *moverrun.Runtime) error {
	anyGated := func(pods []*mounts.Pod) bool {
		return slices.ContainsFunc(pods, func(pod *mounts.Pod) bool { return pod.ImportGate })
	}
	ifGated := func(name func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
			claim := client.ObjectKey{Namespace: object.GetNamespace(), Name: name(object)}
			// The subscription tells of a pod that is not known yet, also after an error.
			if pods, _ := r.Mounts.Pods(claim); !anyGated(pods) {
				return nil
			}
			return []ctrl.Request{{NamespacedName: claim}}
		})
	}
	return builder.ControllerManagedBy(mgr).Named("import-gate").WithOptions(moverrun.Options(4)).
		Watches(&corev1.PersistentVolumeClaim{}, ifGated(client.Object.GetName), builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(&v1alpha1.Import{}, ifGated(func(o client.Object) string { return o.(*v1alpha1.Import).Spec.Target.ClaimName }),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(_ context.Context, q moverrun.Queue) error {
			r.Mounts.Subscribe(func(claim types.NamespacedName, pods []*mounts.Pod) {
				if anyGated(pods) {
					q.Add(ctrl.Request{NamespacedName: claim})
				}
			})
			return nil
		})).
		Complete(gates{r})
}

// Reconcile looks at the gated pods of one claim.
func (g gates) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	users, err := g.Mounts.Pods(request.NamespacedName)
	if errors.Is(err, watch.ErrListing) {
		return ctrl.Result{RequeueAfter: 2 * time.Second}, nil
	} else if err != nil {
		return result, err
	}
	var errs []error
	// The pods of one workload share their claims, and so one look at them.
	reasons := map[string]string{}
	for _, user := range users {
		if !user.ImportGate {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: user.Name, UID: user.UID}}
		why, err := g.firstReason(ctx, request.Namespace, user.Claims, reasons)
		switch {
		case err != nil:
			return result, err
		case why != "":
			g.Events.Eventf(pod, nil, corev1.EventTypeNormal, "WaitingForImport", kind, "%s", why)
			result.RequeueAfter = remindAfter
		default:
			errs = append(errs, g.release(ctx, pod))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

func (g gates) firstReason(ctx context.Context, namespace string, names []string, known map[string]string) (string, error) {
	for _, name := range names {
		why, ok := known[name]
		if !ok {
			var err error
			if why, err = g.whyGated(ctx, client.ObjectKey{Namespace: namespace, Name: name}); err != nil {
				return "", err
			}
			known[name] = why
		}
		if why != "" {
			return why, nil
		}
	}
	return "", nil
}

// whyGated says why a claim's pods must wait, if they must. A gate cannot be put back,
// and the webhook may know an Import that this cache does not, so the API server has the last word.
func (g gates) whyGated(ctx context.Context, key types.NamespacedName) (string, error) {
	for _, reader := range []client.Reader{g.Cache, g.Live} {
		_, names, err := moverrun.ReadClaim(ctx, reader, key)
		if err != nil {
			return "", err
		}
		if len(names) > 0 {
			return fmt.Sprintf("claim %s waits for Import %.300s; the pod starts once that has finished, or is deleted", key.Name, strings.Join(names, ", ")), nil
		}
	}
	// The mover of a deleted Import writes until it has stopped.
	users, err := g.Mounts.Pods(key)
	if i := slices.IndexFunc(users, func(pod *mounts.Pod) bool { return pod.Mover == kind && !pod.Gated }); i >= 0 {
		return fmt.Sprintf("pod %s may still be writing to claim %s; this one starts once that has stopped", users[i].Name, key.Name), nil
	}
	return "", err
}

func (g gates) release(ctx context.Context, pod *corev1.Pod) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"schedulingGates":[{"$patch":"delete","name":%q}]}}`, pod.UID, v1alpha1.GateImport)
	if err := g.Client.Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch)); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("releasing pod %s: %w", pod.Name, err))
	}
	released.Inc()
	return nil
}
