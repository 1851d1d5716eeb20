package cycle

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// surveyVersion is the resource version of DiskHeadroom's survey, which every report answers.
const surveyVersion = "1"

// fakeAPI serves a workload from memory. Pods bypass the fake's own store,
// which lists in random order and panics if a watcher falls 100 events behind.
type fakeAPI struct {
	*fake.Clientset
	podEvents chan watch.Event
	bindings  chan *corev1.Binding
}

func newFakeAPI(w *workload) *fakeAPI {
	api := &fakeAPI{
		Clientset: fake.NewClientset(newNamespace()),
		// There is room for everything, so that no sender waits.
		podEvents: make(chan watch.Event, 2*len(w.pending)),
		bindings:  make(chan *corev1.Binding, len(w.pending)),
	}
	answer := func(verb, resource string, object runtime.Object) {
		api.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, object, nil })
	}
	answer("list", "nodes", &corev1.NodeList{Items: w.nodes})
	answer("list", "pods", &corev1.PodList{Items: w.running})
	answer("list", "persistentvolumeclaims", &corev1.PersistentVolumeClaimList{Items: w.claims})
	answer("list", "persistentvolumes", &corev1.PersistentVolumeList{Items: w.volumes})
	answer("patch", "pods", &corev1.Pod{})
	answer("create", "leases", &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{ResourceVersion: surveyVersion}})
	api.PrependWatchReactor("pods", clienttesting.DefaultWatchReactor(watch.NewProxyWatcher(api.podEvents), nil))

	pending := map[string]*corev1.Pod{}
	for i := range w.pending {
		pending[w.pending[i].Name] = &w.pending[i]
	}
	api.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		binding := action.(clienttesting.CreateAction).GetObject().(*corev1.Binding)
		// The scheduler and our plugins have work to do when a binding comes back.
		pod := pending[binding.Name].DeepCopy()
		pod.Spec.NodeName, pod.ResourceVersion = binding.Target.Name, "2"
		api.podEvents <- watch.Event{Type: watch.Modified, Object: pod}
		api.bindings <- binding
		return true, binding, nil
	})
	return api
}

func (api *fakeAPI) createPods(pods []corev1.Pod) {
	for i := range pods {
		api.podEvents <- watch.Event{Type: watch.Added, Object: pods[i].DeepCopy()}
	}
}

// awaitBindings adds the next count bindings to placed.
func (api *fakeAPI) awaitBindings(ctx context.Context, count int, placed placements) error {
	for ; count > 0; count-- {
		select {
		case binding := <-api.bindings:
			placed[binding.Name] = binding.Target.Name
		case <-ctx.Done():
			return fmt.Errorf("waiting for %d more bindings: %w", count, context.Cause(ctx))
		}
	}
	return nil
}
