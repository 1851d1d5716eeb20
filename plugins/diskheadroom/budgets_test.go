package diskheadroom

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

func newIdleTracker() *tracker {
	return newTracker(func(string) string { return "default" }, func(string) *v1alpha1.Profile { return nil }, func(map[string]*corev1.Pod) {}, nil)
}

func dataReport(free int64) *v1alpha1.NodeDiskStatus {
	return &v1alpha1.NodeDiskStatus{
		After:       v1alpha1.Watermark{Survey: "1", Pods: "1"},
		Filesystems: []v1alpha1.Filesystem{{Space: v1alpha1.Space{FreeBytes: free}, Pools: []v1alpha1.Pool{{Name: "data"}}}},
	}
}

func TestPublishedBudgetsAgreeWithTheLedger(t *testing.T) {
	nodes := []string{"a", "b", "c", "d", "e"}
	for seed := range uint64(50) {
		random, tracker := rand.New(rand.NewPCG(seed, 0)), newIdleTracker()
		for step := range 200 {
			node := nodes[random.IntN(len(nodes))]
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: node}, ObjectMeta: metav1.ObjectMeta{
				UID:         types.UID(fmt.Sprint(random.IntN(6))),
				Annotations: map[string]string{v1alpha1.AnnotationDisk: fmt.Sprintf("data=%dGi", 1+random.IntN(9))},
			}}
			edit := func(edit func(*headroom.Ledger)) func() { return func() { tracker.change(edit) } }
			events := []func(){
				edit(func(l *headroom.Ledger) { l.SetReport(node, dataReport(random.Int64N(100)), time.Now()) }),
				edit(func(l *headroom.Ledger) { l.DeleteReport(node) }),
				edit(func(l *headroom.Ledger) { l.ForgetNode(node) }),
				edit(func(l *headroom.Ledger) { l.SetSurvey("1") }),
				edit(func(l *headroom.Ledger) { l.Unreserve(pod.UID, nil) }),
				func() { tracker.reserve(pod, node, nil) },
				func() { tracker.setPod(pod) },
				func() { tracker.endPod(pod, v1alpha1.Watermark{Pods: "1"}) },
				tracker.reapplyPolicy,
			}
			events[random.IntN(len(events))]()
			for _, node := range nodes {
				if got, want := tracker.budget(node), tracker.ledger.Budget(node); got != want {
					t.Fatalf("seed %d, step %d: %s has the budget %+v, want %+v", seed, step, node, got, want)
				}
			}
		}
	}
}

func TestFiltersSeeNoHalfOfAnEdit(t *testing.T) {
	tracker, need := newIdleTracker(), []podintent.PoolBytes{{Pool: "data", Bytes: 60}}
	tracker.change(func(l *headroom.Ledger) {
		l.SetReport("n", dataReport(100), time.Now())
		l.Reserve("old", "n", need, nil)
	})
	before := tracker.budget("n")
	tracker.change(func(l *headroom.Ledger) {
		l.Unreserve("old", nil)
		if tracker.budget("n") != before {
			t.Error("the room showed as free during the edit")
		}
		l.Reserve("new", "n", need, nil)
	})
}
