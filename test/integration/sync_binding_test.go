package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestSyncBindsItsTargetWhereTheStandbyCanRun(t *testing.T) {
	c := sharedCluster(t)
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	standby := (&importScene{T: t, c: c, namespace: s.namespace}).statefulSet(0, func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "node-5"}
	})
	s.create(standby, newClaim(s.namespace, "data-db-0", "1Mi"))
	s.sync("a", "source: {claimName: source}, target: {claimName: data-db-0}")
	if spec := s.runningPod("sync-a-receiver").Spec; spec.NodeName != "node-5" || spec.NodeSelector[corev1.LabelHostname] != "node-5" {
		t.Errorf("the receiver is on %s, by the selector %v", spec.NodeName, spec.NodeSelector)
	}
}
