package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
)

func TestSyncWaitsForAReceiverOnALostNode(t *testing.T) {
	c := sharedCluster(t)
	const taint = "example.com/sync"
	node := addNode(t, c, cluster.NodeSpec{Name: "sync-lost", Taints: []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}})
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	// Each mover follows its claim's pod, so only the receiver is on that node.
	app, reader := s.application("app", "source"), s.application("reader", "target")
	reader.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	reader.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	reader.Spec.Tolerations = []corev1.Toleration{{Key: taint, Operator: corev1.TolerationOpExists}}
	s.create(app, reader)
	s.runningPod(app.Name)
	s.runningPod(reader.Name)
	sync := s.sync("a", syncClaims+", pod: {tolerations: [{key: "+taint+", operator: Exists}]}")
	s.copies("file", "before")
	first := s.runningPod("sync-a-receiver")

	node.Lose()
	must(t, node.MarkUnreachable(t.Context()))
	// The node controller does this a minute into the silence.
	notReady := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`))
	must(t, c.Client.Status().Patch(t.Context(), first, notReady))
	s.awaitReason(sync, "NodeLost")

	// An edit calls for a new receiver, which must wait.
	s.patch(sync, `{"spec":{"deletionPolicy":"Mirror"}}`)
	s.awaitReason(sync, "NodeLost")
	var pod corev1.Pod
	must(t, c.Client.Get(t.Context(), s.key(first.Name), &pod))
	if pod.UID != first.UID || pod.DeletionTimestamp == nil || !c.PodIsRunning(first) {
		t.Errorf("want the first receiver, told to stop and still running; got %+v", pod.ObjectMeta)
	}

	must(t, node.Recover(t.Context()))
	if s.runningPod(first.Name).UID == first.UID {
		t.Error("want a new receiver")
	}
	s.copies("file", "after the outage")
	s.remove(sync)
	s.remove(reader)
	s.remove(newClaim(s.namespace, "target", "1Mi"))
}
