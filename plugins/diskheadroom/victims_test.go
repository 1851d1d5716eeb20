package diskheadroom

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestWhichPodsAPreemptorWaitsFor(t *testing.T) {
	leaving := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n"}, ObjectMeta: metav1.ObjectMeta{
		UID: "leaving", DeletionTimestamp: &metav1.Time{}, Annotations: map[string]string{v1alpha1.AnnotationDisk: "data=1Gi"},
	}}
	marked := leaving.DeepCopy()
	marked.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler}}
	unknownYet := v1alpha1.Watermark{Pods: "9"}

	for name, c := range map[string]struct {
		events       func(*tracker)
		leftSnapshot bool
		waits, ended bool
	}{
		"preempted and still there":    {events: func(k *tracker) { k.setPod(marked) }},
		"preempted, its end not seen":  {events: func(k *tracker) { k.setPod(marked) }, leftSnapshot: true, waits: true},
		"preempted and ended":          {events: func(k *tracker) { k.endPod(marked, unknownYet) }, waits: true, ended: true},
		"counted on, its end not seen": {events: func(k *tracker) { k.countOn(leaving) }, leftSnapshot: true, waits: true},
		"counted on, then ended":       {events: func(k *tracker) { k.countOn(leaving); k.endPod(leaving, unknownYet) }, waits: true, ended: true},
		"ended, then counted on twice": {events: func(k *tracker) { k.endPod(leaving, unknownYet); k.countOn(leaving); k.countOn(leaving) }, waits: true, ended: true},
		"a bystander":                  {events: func(k *tracker) { k.endPod(leaving, unknownYet) }, leftSnapshot: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var wakeUps atomic.Int32
				tracker := newIdleTracker()
				tracker.nominees = func(string) map[string]*corev1.Pod { return map[string]*corev1.Pod{"preemptor": {}} }
				tracker.activate = func(map[string]*corev1.Pod) { wakeUps.Add(1) }
				check := func(when string, wantWait bool, wantWakeUps int32) {
					t.Helper()
					synctest.Wait()
					left := func(string, types.UID) bool { return c.leftSnapshot }
					if _, waits := tracker.awaitedNode("preemptor", left); waits != wantWait || wakeUps.Load() != wantWakeUps {
						t.Errorf("%s: waits is %v after %d wake-ups, want %v after %d", when, waits, wakeUps.Load(), wantWait, wantWakeUps)
					}
					if _, waits := tracker.awaitedNode("another", left); waits {
						t.Errorf("%s: a pod waits that is not nominated", when)
					}
				}

				tracker.setPod(leaving)
				c.events(tracker)
				if !c.ended {
					time.Sleep(time.Hour)
					check("much later", c.waits, 0)
					return
				}
				time.Sleep(victimCleanup - time.Second)
				check("during the clean-up", c.waits, 1)
				time.Sleep(time.Second)
				check("after the clean-up", false, 2)
			})
		})
	}
}
