package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
)

var (
	urgentClass     = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 1000}
	expendableClass = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "expendable"}, Value: -1}
)

func urgent(pod *corev1.Pod) { pod.Spec.PriorityClassName = urgentClass.Name }

func expendable(pod *corev1.Pod) { pod.Spec.PriorityClassName = expendableClass.Name }

func (s *nodeGroup) requireUntouched(pod *corev1.Pod) {
	s.t.Helper()
	must(s.t, s.c.Client.Get(s.t.Context(), client.ObjectKeyFromObject(pod), pod))
	if pod.DeletionTimestamp != nil {
		s.t.Errorf("%s was preempted", pod.Name)
	}
}

func testPreemptionForSlot(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	rival, bystander := s.run("rival", inGroup("db")), s.run("bystander", inGroup("cache"))
	s.run("urgent", inGroup("db"), urgent)
	awaitRemoval(t, c, rival)
	s.requireUntouched(bystander)
}

// fillWithTwo fills a 10Gi disk with pods of which either would make room for 5Gi.
func (s *nodeGroup) fillWithTwo() (victim, spared *corev1.Pod) {
	s.t.Helper()
	return s.run("victim", needing("data=5Gi"), expendable, lingering), s.run("spared", needing("data=4Gi"))
}

// preempt returns an urgent pod once its victim is gone and it waits for a report.
func (s *nodeGroup) preempt(victim *corev1.Pod) *corev1.Pod {
	s.t.Helper()
	pod := s.create("urgent", needing("data=5Gi"), urgent)
	s.awaitRefusal(pod, "preemption")
	s.release(victim)
	s.awaitRefusal(pod, "to report the space freed by preemption")
	return pod
}

func testPreemptionForPromise(t *testing.T, c *cluster.Cluster) {
	for name, leaving := range map[string]bool{"of a running pod": false, "of a pod that is leaving anyway": true} {
		t.Run(name, func(t *testing.T) {
			s := newNodeGroup(t, c, 10*gi)
			victim, spared := s.fillWithTwo()
			if leaving {
				must(t, c.Client.Delete(t.Context(), victim))
			}
			preemptor := s.preempt(victim)
			s.disks[0].report()
			s.awaitRunning(preemptor)
			s.requireUntouched(spared)
		})
	}
}

func testPreemptionInVain(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	victim, spared := s.fillWithTwo()
	preemptor := s.preempt(victim)
	// What the victim wrote on its way out outlives it.
	s.disks[0].write(victim.UID, cluster.DataPool, 2*gi)
	s.disks[0].report()
	awaitRemoval(t, c, spared)
	s.disks[0].report()
	s.awaitRunning(preemptor)
}

func testVictimThatNeverEnds(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi, 10*gi)
	stuck, other := s.run("stuck", needing("data=9Gi"), expendable, lingering), s.run("other", needing("data=9Gi"))
	s.awaitRefusal(s.create("urgent", needing("data=5Gi"), urgent), "preemption")
	kubectl(t, c, "wait", "-n", s.namespace, "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout="+patience.String(), "pod/"+stuck.Name)
	kubectl(t, c, "taint", "node", stuck.Spec.NodeName, "lost:NoSchedule")
	awaitRemoval(t, c, other)
	s.release(stuck)
}

func testNoFutilePreemption(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	writer := s.run("writer", needing("data=8Gi"))
	s.disks[0].write(writer.UID, cluster.DataPool, 8*gi)
	s.disks[0].report()
	s.disks[0].awaitGauge("promised", cluster.DataPool, 0)

	pod := s.create("urgent", needing("data=5Gi"), urgent)
	s.awaitRefusal(pod, "2Gi free", "preemption: 0/")
	if pod.Status.NominatedNodeName != "" {
		t.Errorf("it was nominated to %s", pod.Status.NominatedNodeName)
	}
	s.requireUntouched(writer)
}

// No event of the scheduler's tells that a report has made preemption worthwhile.
func testPreemptionThatBecomesEnough(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	victim, disk := s.run("victim", needing("data=4Gi")), s.disks[0]
	disk.Filesystems[0].FreeBytes = 5 * gi
	disk.report()
	disk.awaitGauge("headroom", cluster.DataPool, gi)
	preemptor := s.create("urgent", needing("data=6Gi"), urgent)
	s.awaitRefusal(preemptor, "5Gi free", "preemption: 0/")
	s.requireUntouched(victim)

	disk.Filesystems[0].FreeBytes = 6 * gi
	disk.report()
	awaitRemoval(t, c, victim)
	disk.report()
	s.awaitRunning(preemptor)
}
