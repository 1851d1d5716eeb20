package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// reportUntilEvent repeats the report, as an agent does.
func (s *nodeGroup) reportUntilEvent(pod *corev1.Pod, reason, phrase string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		s.disks[0].report()
		var events corev1.EventList
		if err := s.c.Client.List(ctx, &events, client.InNamespace(s.namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": reason}); err != nil {
			return err
		}
		if len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, phrase) {
			return fmt.Errorf("%s has no event %s with %q: %v", pod.Name, reason, phrase, events.Items)
		}
		return nil
	})
}

func testOverrun(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 20*gi)
	disk := s.disks[0]
	guarded, greedy, honest := s.run("guarded", needing("1Gi"), inGroup("guarded")), s.run("greedy", needing("1Gi")), s.run("honest", needing("8Gi"))
	elsewhere := newNodeGroup(t, c, 20*gi)
	framed := elsewhere.run("framed", needing("1Gi"))
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "guard"}, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: guarded.Labels},
	}}
	must(t, c.Client.Create(t.Context(), budget))
	// No controller of this cluster need have counted the pods.
	must(t, c.Client.Status().Patch(t.Context(), budget, mergePatchOf(`{"status":{"observedGeneration":1,"disruptionsAllowed":0,"currentHealthy":1,"desiredHealthy":1,"expectedPods":1}}`)))

	disk.Filesystems[0].MarginBytes = 4 * gi
	disk.write(honest.UID, v1alpha1.NodePool, 8*gi)
	disk.write(guarded.UID, v1alpha1.NodePool, 4*gi)
	disk.write(greedy.UID, v1alpha1.NodePool, 3*gi)
	disk.Pods = append(disk.Pods, v1alpha1.PodUsage{UID: string(framed.UID), Pool: v1alpha1.NodePool, WrittenBytes: 100 * gi})
	s.reportUntilEvent(greedy, "DiskPromiseExceeded", "2Gi more than its promise of 1Gi to pool node")
	awaitSeries(t, c.Manager, "kubestow_promise_overruns 2")
	s.requireUntouched(greedy)

	disk.write(guarded.UID, v1alpha1.NodePool, 2*gi)
	s.reportUntilEvent(guarded, "DiskPromiseEvictionBlocked", "disruption budget")
	s.reportUntilEvent(greedy, "DiskPromiseEvicted", "which frees that space")
	awaitRemoval(t, c, greedy)
	for _, pod := range []*corev1.Pod{guarded, honest, framed} {
		s.requireUntouched(pod)
	}

	disk.Filesystems[0].FreeBytes = 10 * gi
	disk.report()
	awaitSeries(t, c.Manager, "kubestow_promise_overruns 0", `kubestow_promise_events_total{reason="DiskPromiseEvicted"} 1`)
}

func testEvictionRights(t *testing.T, c *cluster.Cluster) {
	manager := managerClient(t, c, cluster.Namespace)
	for name, tc := range map[string]struct {
		profile string
		options metav1.DeleteOptions
	}{
		"of a namespace that has not opted in": {"", metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("uid")}},
		"by name alone":                        {v1alpha1.DefaultProfileName, metav1.DeleteOptions{}},
		"with no grace":                        {v1alpha1.DefaultProfileName, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("uid"), GracePeriodSeconds: new(int64(0))}},
	} {
		pod := standInPod(newNamespace(t, c, tc.profile), "pod")
		err := manager.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{ObjectMeta: pod.ObjectMeta, DeleteOptions: &tc.options})
		if err == nil || !strings.Contains(err.Error(), "the manager may evict only") {
			t.Errorf("evicting a pod %s: got %v, want the policy's refusal", name, err)
		}
	}
}
