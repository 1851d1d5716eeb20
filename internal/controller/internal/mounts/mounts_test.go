package mounts

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
)

// feed starts empty, and has only what the test sends.
type feed struct{ *apiwatch.FakeWatcher }

func (feed) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}

func (f feed) Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error) { return f, nil }

func TestIndexFollowsPods(t *testing.T) {
	pods := feed{apiwatch.NewFake()}
	defer pods.Stop()
	x := New(pods)
	if _, err := x.Pods(types.NamespacedName{}); err == nil {
		t.Error("an index that has not listed claims to know")
	}
	changes := make(chan string, 16)
	x.Subscribe(func(claim types.NamespacedName, _ []*Pod) { changes <- claim.Name })
	go func() { _ = x.Start(t.Context()) }()
	pods.Action(apiwatch.Bookmark, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}})
	expect := func(claim string, want ...*Pod) {
		t.Helper()
		for changed := "?"; changed != claim; {
			select {
			case changed = <-changes:
			case <-time.After(time.Minute):
				t.Fatalf("no news of claim %q", claim)
			}
		}
		got, err := x.Pods(types.NamespacedName{Namespace: "ns", Name: claim})
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("claim %q: %v %s", claim, err, diff)
		}
	}

	gated := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "gated"}}
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.GateImport}}
	pods.Add(gated)
	expect("", &Pod{Name: "gated", Gated: true, ImportGate: true})

	app := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app"}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{
		{Name: "in", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data", ReadOnly: true}}},
		{Name: "tmp", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
	}}}
	pods.Add(app.DeepCopy())
	expect("data", &Pod{Name: "app", Claims: []string{"app-tmp", "data"}, Writable: []string{"app-tmp"}})

	app.Status.Phase = corev1.PodSucceeded
	pods.Modify(app)
	expect("data")
}

// Whatever is seen, or missed during an outage, the index and what it has told must match the pods.
func TestIndexAgreesWithThePods(t *testing.T) {
	random, x := rand.New(rand.NewPCG(1, 2)), New(nil)
	names := func(pods []*Pod) (names []string) {
		for _, pod := range pods {
			names = append(names, fmt.Sprint(pod.Name, pod.UID, pod.Running))
		}
		return names
	}
	told := map[string][]string{}
	x.Subscribe(func(claim types.NamespacedName, pods []*Pod) { told[claim.Name] = names(pods) })
	pods, entries, watching := map[string]*corev1.Pod{}, watch.Items[entry]{}, false
	for step := range 2000 {
		key := types.NamespacedName{Namespace: "ns", Name: fmt.Sprint("pod-", random.IntN(8))}
		before, after := entries[key], entry{}
		if pod := pods[key.Name]; pod == nil || random.IntN(4) == 0 {
			pods[key.Name] = onClaim(key.Name, fmt.Sprint(random.IntN(3)))
		} else {
			pod.Status.Phase = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodFailed}[random.IntN(3)]
		}
		after.pod = podOf(pods[key.Name], before.pod)
		if entries[key] = after; watching {
			indexer{x}.Update(key, before, after)
		}
		if random.IntN(10) == 0 {
			if watching = !watching; watching {
				indexer{x}.Replace(entries, nil)
			} else {
				indexer{x}.Replace(nil, watch.ErrListing)
			}
		}

		for _, claim := range []string{"0", "1", "2"} {
			var want []string
			for _, name := range slices.Sorted(maps.Keys(pods)) {
				if pod := pods[name]; pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName == claim && pod.Status.Phase != corev1.PodFailed {
					want = append(want, fmt.Sprint(pod.Name, pod.UID, pod.Status.Phase == corev1.PodRunning))
				}
			}
			got, err := x.Pods(types.NamespacedName{Namespace: "ns", Name: claim})
			if (err == nil) != watching || watching && (!slices.Equal(names(got), want) || !slices.Equal(told[claim], want)) {
				t.Fatalf("step %d, claim %s: has %v, %v, told %v, want %v", step, claim, names(got), err, told[claim], want)
			}
		}
	}
}
