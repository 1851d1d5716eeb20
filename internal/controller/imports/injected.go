package imports

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/imported"
)

// gatherFor lets the pods that start together be looked at together.
const gatherFor = 2 * time.Second

// injected tells, in events, of pods whose injected import found other data than they ask
// for or their replicas have. It changes nothing. Its unit of work is the namespace.
type injected struct{ *moverrun.Runtime }

func addInjected(mgr manager.Manager, r *moverrun.Runtime) error {
	return builder.ControllerManagedBy(mgr).Named("import-injected").WithOptions(moverrun.Options(1)).
		WatchesRawSource(source.Func(func(_ context.Context, q moverrun.Queue) error {
			r.Mounts.Subscribe(func(claim types.NamespacedName, pods []*mounts.Pod) {
				if slices.ContainsFunc(pods, hasImported) {
					q.AddAfter(ctrl.Request{NamespacedName: types.NamespacedName{Name: claim.Namespace}}, gatherFor)
				}
			})
			return nil
		})).
		Complete(injected{r})
}

func hasImported(pod *mounts.Pod) bool { return pod.Imported != nil }

// Reconcile looks at the pods of one namespace.
func (i injected) Reconcile(_ context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	namespace := request.Name
	pods, err := i.Mounts.Select(namespace, hasImported)
	if errors.Is(err, watch.ErrListing) {
		return ctrl.Result{RequeueAfter: gatherFor}, nil
	} else if err != nil {
		return result, err
	}
	sets := map[imported.Set]map[string]imported.Data{}
	for _, user := range pods {
		data := *user.Imported
		if sets[data.Set] == nil {
			sets[data.Set] = map[string]imported.Data{}
		}
		sets[data.Set][user.Name] = data
		if why := data.Outdated(); why != "" {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user.Name, UID: user.UID}}
			i.Events.Eventf(pod, nil, corev1.EventTypeWarning, "DataFromOtherSource", kind, "%s; to import again, %s", why, imported.HowToImportAgain)
			result.RequeueAfter = remindAfter
		}
	}
	for set, replicas := range sets {
		if how := imported.Differences(set, replicas); how != "" {
			owner := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: set.Name, UID: set.UID}}
			i.Events.Eventf(owner, nil, corev1.EventTypeWarning, "ReplicasDiffer", kind, "%s; to have a pod import again, %s", how, imported.HowToImportAgain)
			result.RequeueAfter = remindAfter
		}
	}
	return result, nil
}
