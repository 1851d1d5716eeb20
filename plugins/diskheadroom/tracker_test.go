package diskheadroom

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// Heartbeats of thousands of nodes must not send waiting pods round the queue.
func TestReportsWakeOnlyThePodsThatTheyHelp(t *testing.T) {
	var woken []string
	tracker := newTracker(nil, nil, func(pods map[string]*corev1.Pod) { woken = slices.Sorted(maps.Keys(pods)) }, nil)
	tracker.change(func(l *headroom.Ledger) { l.SetSurvey("1") })
	for name, bytes := range map[string]int64{"small": 10, "large": 80} {
		tracker.wait(&waiter{
			pod:        &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(name)}},
			need:       []podintent.PoolBytes{{Pool: "data", Bytes: bytes}},
			staleAfter: time.Hour,
		})
	}
	for _, step := range []struct {
		name string
		free int64
		age  time.Duration
		want []string
	}{
		{"a first report", 5, 0, []string{"large", "small"}},
		{"a heartbeat", 5, 0, nil},
		{"too little freed", 9, 0, nil},
		{"enough for one", 10, 0, []string{"small"}},
		{"enough for the other", 80, 0, []string{"large"}},
		{"gone stale", 80, 2 * time.Hour, nil},
		{"a heartbeat after that", 80, 0, []string{"large", "small"}},
	} {
		woken = nil
		tracker.change(func(l *headroom.Ledger) {
			l.SetReport("n", &v1alpha1.NodeDiskStatus{
				After:       v1alpha1.Watermark{Survey: "1"},
				Filesystems: []v1alpha1.Filesystem{{Space: v1alpha1.Space{FreeBytes: step.free}, Pools: []v1alpha1.Pool{{Name: "data"}}}},
			}, time.Now().Add(-step.age))
		})
		if diff := cmp.Diff(step.want, woken); diff != "" {
			t.Errorf("%s woke (-want +got):\n%s", step.name, diff)
		}
	}
}

func TestADeletedNodeKeepsNoPromise(t *testing.T) {
	for _, nodeGoesFirst := range []bool{true, false} {
		tracker := newIdleTracker()
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: "pod", Annotations: map[string]string{v1alpha1.AnnotationDisk: "data=1Gi"}},
			Spec:       corev1.PodSpec{NodeName: "n"},
		}
		tracker.setPod(pod)
		steps := []func(){
			func() { tracker.endPod(pod, v1alpha1.Watermark{Pods: "7"}) },
			func() {
				tracker.nodeExists = func(string) bool { return false }
				tracker.change(func(l *headroom.Ledger) { l.ForgetNode("n") })
			},
		}
		if nodeGoesFirst {
			slices.Reverse(steps)
		}
		for i, step := range steps {
			step()
			if _, promised := tracker.freed(pod.UID); promised != (i == 0) {
				t.Errorf("the node goes first: %t; after step %d the promise is open: %t", nodeGoesFirst, i, promised)
			}
		}
	}
}
