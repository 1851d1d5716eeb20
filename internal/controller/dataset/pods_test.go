package dataset

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
)

// onePod lists a mover at some version.
type onePod struct {
	client.Reader
	pod   *corev1.Pod
	lists int
}

func (r *onePod) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	r.lists++
	list.(*corev1.PodList).Items = []corev1.Pod{*r.pod}
	return nil
}

func TestPodsAreListedOnlyAfterAChange(t *testing.T) {
	ds := &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Name: "set", UID: "uid"}}
	mover := sourcePod(ds, &v1alpha1.ProfileSpec{}, podFacts{})
	live, cache := &onePod{pod: mover}, &onePod{pod: mover.DeepCopy()}
	p := &pass{reconciler: &reconciler{Runtime: &moverrun.Runtime{Live: live, Cache: cache}}, ds: ds, memory: memory{&moverrun.Memory[known]{}}}
	for _, step := range []struct {
		name, live, cached string
		lists              int
	}{
		{"the first pass", "1", "1", 1},
		{"no change", "1", "1", 1},
		{"a change", "3", "2", 2},
		{"the cache is still behind", "3", "2", 3},
		{"it has caught up", "3", "3", 3},
	} {
		live.pod.ResourceVersion, cache.pod.ResourceVersion = step.live, step.cached
		pods, err := p.currentPods(t.Context())
		if err != nil || len(pods) != 1 || pods[0].ResourceVersion != step.live || live.lists != step.lists {
			t.Errorf("%s: got %v, %v after %d listings, want version %s after %d", step.name, versionsOf(pods), err, live.lists, step.live, step.lists)
		}
	}
}
