package mounts

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func onClaim(name, claim string, gates ...corev1.PodSchedulingGate) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: uuid.NewUUID(), Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			SchedulingGates: gates,
			InitContainers:  []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "data", ReadOnly: true}}}},
			Containers:      []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "data"}, {Name: "token"}}}},
			Volumes: []corev1.Volume{
				{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}},
				{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}},
			},
		},
	}
}

func TestFencingIndexFindsContenders(t *testing.T) {
	index, gate := newFencingIndex(), corev1.PodSchedulingGate{Name: v1alpha1.GateFencing}
	feed, known, wakes := observer{index}, map[string]entry{}, 0
	index.Subscribe(func(change Change) {
		if change.Gates {
			wakes++
		}
	})
	see := func(pod *corev1.Pod, want string) {
		t.Helper()
		before := known[pod.Name]
		known[pod.Name], wakes = entry{packed: pack(pod, before.packed)}, 0
		feed.Update(types.NamespacedName{Namespace: "ns", Name: pod.Name}, before, known[pod.Name])
		pods, err := index.Waiting("ns")
		if len(pods) > 0 {
			pods, err = index.Users(sets.New(fencing.Refs(pods[0])...))
		}
		var names []string
		for _, pod := range pods {
			names = append(names, pod.Name)
		}
		slices.Sort(names)
		if got := fmt.Sprint(names, " wakes=", wakes); got != want || err != nil {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
	feed.Replace(nil, nil)
	writer, waiter := onClaim("writer", "a"), onClaim("waiter", "a", gate)
	see(writer, "[] wakes=0")
	see(onClaim("stranger", "b"), "[] wakes=0")
	see(waiter, "[waiter writer] wakes=1")
	writer.Status.Phase = corev1.PodRunning
	see(writer, "[waiter writer] wakes=0")
	writer.Status.Phase = corev1.PodFailed
	see(writer, "[waiter] wakes=1")

	pods, _ := index.Waiting("ns")
	want := waiter.DeepCopy()
	want.CreationTimestamp, want.Spec.Volumes, want.Spec.InitContainers = pods[0].CreationTimestamp, want.Spec.Volumes[:1], nil
	want.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", ReadOnly: true}, {Name: "data"}}
	if diff := cmp.Diff(want, pods[0]); diff != "" {
		t.Errorf("the outline (-want +got):\n%s", diff)
	}

	waiter.Spec.SchedulingGates = nil
	see(waiter, "[] wakes=1")
	feed.Replace(nil, watch.ErrListing)
	if _, err := index.Waiting("ns"); !errors.Is(err, watch.ErrListing) {
		t.Errorf("with the watch broken, got %v", err)
	}
}

// Or a Sync's receiver and the application that takes over its claim would wait for each other.
func TestMoversSeeAPodThatWaitsForThem(t *testing.T) {
	if podOf(onClaim("app", "a", corev1.PodSchedulingGate{Name: v1alpha1.GateFencing}), nil).Gated {
		t.Error("a pod with only the gate for fencing counts as gated")
	}
}

// BenchmarkFencingIndex takes the worst case, in which every pod has a claim of its own.
func BenchmarkFencingIndex(b *testing.B) {
	const pods = 50_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	for b.Loop() {
		index := newFencingIndex()
		observer{index}.Replace(nil, nil)
		for i := range pods {
			name := fmt.Sprint(strings.Repeat("n", 20), i)
			observer{index}.Update(types.NamespacedName{Namespace: "ns", Name: name}, entry{}, entry{packed: pack(onClaim(name, "data-"+name), nil)})
		}
		b.ReportMetric((heap()-before)/pods, "heap-B/pod")
		runtime.KeepAlive(index)
	}
}
