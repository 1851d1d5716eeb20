package mounts

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kubestow.io/kubestow/api/v1alpha1"
)

// feed starts empty, and has only what the test sends.
type feed struct{ *watch.FakeWatcher }

func (feed) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}

func (f feed) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) { return f, nil }

func TestIndexFollowsPods(t *testing.T) {
	pods := feed{watch.NewFake()}
	defer pods.Stop()
	x := New(pods)
	if _, err := x.Pods(types.NamespacedName{}); err == nil {
		t.Error("an index that has not listed claims to know")
	}
	changes := make(chan string, 16)
	x.Subscribe(func(claim types.NamespacedName) { changes <- claim.Name })
	go func() { _ = x.Start(t.Context()) }()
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
