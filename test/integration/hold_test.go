package integration

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
)

func (s *outageScene) wantGated(pods ...*corev1.Pod) {
	s.Helper()
	for _, pod := range pods {
		if !fencing.IsGated(s.awaitPod(pod.Name, "there", func(*corev1.Pod) bool { return true })) {
			s.Fatalf("pod %s was let through", pod.Name)
		}
	}
}

func holdLetsOneThrough(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "queue", 1, "")
	first := s.unselected("first", "/share")
	first.Annotations = map[string]string{kubelet.AnnotationLinger: ""}
	first = s.run(first)
	// They are more than are read one by one.
	var waiting []*corev1.Pod
	for i := range 35 {
		waiting = append(waiting, s.selected(fmt.Sprintf("next-%02d", i), "/share/"))
		s.create(waiting[i])
	}
	s.awaitDecision(waiting[0], "WaitingForWriter", "volume share (nfs nfs.example:/queue/share) is taken by pod first, on node queue-0")

	must(t, c.Client.Delete(t.Context(), first))
	s.awaitDecision(waiting[0], "WaitingForWriter", "pod first, on node queue-0, which is stopping")
	s.wantGated(waiting...)
	s.patch(first, `{"metadata":{"annotations":{%q:null}}}`, kubelet.AnnotationLinger)
	for i := range 5 {
		writer := s.awaitRunning(waiting[i].Name)
		s.awaitDecision(waiting[i+1], "WaitingForWriter", "pod "+writer.Name)
		s.wantGated(waiting[i+1:]...)
		s.setPhase(writer, corev1.PodSucceeded)
	}

	for _, name := range []string{"replica-a", "replica-b"} {
		replica := s.selected(name, "/common", "/"+name)
		replica.Annotations = map[string]string{v1alpha1.AnnotationSharedVolumes: "common"}
		s.run(replica)
	}
}

func holdOutlastsALostNode(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "lost", 2, "")
	// This one stays on a node that is out of service, so only the taint can free its volume.
	old := s.selected("old", "/share")
	old.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeOutOfService, Operator: corev1.TolerationOpExists}}
	old, next := s.run(old), s.selected("next", "/share")
	s.create(next)
	s.lose("lost-0")
	s.awaitDecision(old, "Held", "kubectl stow release lost-0")
	s.awaitDecision(next, "WaitingForLostNode", "may still be written by pod old on node lost-0, which is unreachable")
	s.wantGated(next)
	kubectl(t, c, "taint", "node", "lost-0", corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
	s.awaitRunning("next")
	s.wantKept(old)
}

func holdTurnsOutNeedless(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "needless", 2, "")
	// It is older than its claim, which it then only reads.
	reader := s.ownedByOperator(s.selected("reader", "data"))
	reader.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	s.create(reader)
	if !fencing.HasHold(reader) {
		t.Fatalf("the reader is %s", admissionOf(reader))
	}
	s.csiClaimFor("data", plainDriver, corev1.ReadOnlyMany)
	reader, writer := s.awaitRunning("reader"), s.run(s.ownedByOperator(s.selected("writer", "/share")))

	s.lose("needless-0")
	s.awaitDecision(reader, "StatelessEvicted", "node needless-0 has been unreachable")
	s.awaitPod("reader", "terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	s.awaitDecision(writer, "Held", "may still write share")
	s.wantKept(writer)
}

func holdGoesLast(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "gates", 1, "")
	queued := s.selected("a-queued", "/share")
	queued.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
	s.create(queued)
	s.awaitDecision(queued, "WaitingForOtherGates", "example.com/queue")
	younger := s.run(s.selected("b-younger", "/share"))
	s.patch(queued, `{"spec":{"schedulingGates":[{"name":%q}]}}`, v1alpha1.GateFencing)
	s.awaitDecision(queued, "WaitingForWriter", "pod b-younger")
	s.remove(younger)
	s.awaitRunning(queued.Name)
}

func holdWithoutItsProfile(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "profile", 1, "")
	s.run(s.selected("writer-a", "/a"))
	writer := s.run(s.selected("writer-b", "/b"))
	relieved, orphaned := s.selected("relieved", "/a"), s.selected("orphaned", "/b")
	s.create(relieved, orphaned)
	s.awaitDecision(relieved, "WaitingForWriter", "pod writer-a")
	s.patch(s.profile, `{"spec":{"fencing":{"podSelector":{"matchLabels":{"app":"orphaned"}}}}}`)
	s.awaitRunning("relieved")
	s.awaitDecision(relieved, "FencingGateRemoved", "no longer held")

	s.remove(s.profile)
	s.awaitDecision(orphaned, "WaitingForWriter", "while the Profile profile does not exist")
	s.wantGated(orphaned)
	s.remove(writer)
	s.awaitRunning("orphaned")
}

func holdSurvey(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "survey", 1, "")
	s.csiClaim("drbd", fencing.PiraeusDriver)
	early, both := s.run(s.unselected("early", "/share")), s.run(s.ownedByOperator(s.selected("both", "drbd")))
	refuseHolds(t, c, early)
	rival := s.unselected("ha-controller")
	rival.Spec.Containers[0].Image = "quay.io/piraeusdatastore/piraeus-ha-controller:v1.3.0"
	s.create(rival)
	s.patch(s.profile, `{"spec":{"fencing":{"podSelector":{}}}}`)
	s.awaitDecision(early, "HoldMissing", "because of share (nfs")
	s.awaitDecision(s.profile, "PiraeusHAController", "runs in namespace "+s.namespace)
	s.awaitDecision(both, "PiraeusAlsoActs", fencing.AnnotationPiraeusIgnore)
	gauges := func(want float64) {
		eventually(t, func(context.Context) error {
			for _, reason := range []string{"HoldMissing", "PiraeusAlsoActs"} {
				if got := metricSample(t, c.Manager, fmt.Sprintf("kubestow_fencing_standing_decisions{reason=%q}", reason)); got != want {
					return fmt.Errorf("%v stand for %s, want %v", got, reason, want)
				}
			}
			return nil
		})
	}
	gauges(1)
	s.patch(both, `{"metadata":{"annotations":{%q:""}}}`, fencing.AnnotationPiraeusIgnore)
	s.remove(early)
	gauges(0)
}
