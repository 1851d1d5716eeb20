package integration

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

func (s *nodeGroup) deploy(replicas int32, edits ...podEdit) {
	s.t.Helper()
	pod := s.pod("", edits...)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", "app")
	must(s.t, s.c.Client.Create(s.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "app"},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "app"}},
			Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
		},
	}))
	s.awaitRollout()
}

func (s *nodeGroup) awaitRollout() {
	s.t.Helper()
	kubectl(s.t, s.c, "rollout", "status", "-n", s.namespace, "deployment/app", "--timeout="+patience.String())
}

// requireCounts compares the numbers of pods on the nodes that have any, in rising order.
func (s *nodeGroup) requireCounts(want ...int) {
	s.t.Helper()
	byNode := map[string]int{}
	bound, _ := s.list()
	for _, pod := range bound {
		if pod.DeletionTimestamp == nil {
			byNode[pod.Spec.NodeName]++
		}
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Values(byNode))); diff != "" {
		s.t.Errorf("pods by node are %v (-want +got):\n%s", byNode, diff)
	}
}

func testRollingUpdate(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi, 10*gi, 10*gi)
	s.deploy(3, inGroup("app"), needing("1Gi"))
	s.requireCounts(1, 1, 1)
	kubectl(t, c, "set", "env", "-n", s.namespace, "deployment/app", "REVISION=2")
	s.awaitRollout()
	s.requireCounts(1, 1, 1)
}

func testExtraReplicas(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi, 10*gi)
	for i := range 4 {
		s.create(fmt.Sprint("replica-", i), inGroup("db"))
	}
	bound, _ := s.awaitSplit(2, `replica group "db" allows 1 per node and has reached that in all 2 eligible node(s)`)
	s.addNode(10*gi, nil)
	s.awaitSplit(3, "no slot left")
	s.remove(bound[0])
	s.awaitSplit(3, "nothing waits")
	s.requireCounts(1, 1, 1)

	// A group of that name in another namespace is another group.
	s.namespace = newNamespace(t, c, v1alpha1.DefaultProfileName)
	s.run("namesake", inGroup("db"))
}

func testZones(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c)
	zoneOf := map[string]string{}
	for _, zone := range []string{"a", "a", "a", "b"} {
		zoneOf[s.addNode(0, map[string]string{corev1.LabelTopologyZone: zone}).node] = zone
	}
	s.addNode(0, nil)
	for i := range 5 {
		s.create(fmt.Sprint("replica-", i), inGroup("db"),
			annotated(v1alpha1.AnnotationSpreadBy, corev1.LabelTopologyZone), annotated(v1alpha1.AnnotationMaxPerDomain, "2"))
	}
	bound, waiting := s.awaitSplit(4, "allows 2 per topology.kubernetes.io/zone and has reached that in all 2 eligible domain(s)")
	s.awaitRefusal(waiting[0], "1 node(s) lacked the label")
	byZone := map[string]int{}
	for _, pod := range bound {
		byZone[zoneOf[pod.Spec.NodeName]]++
	}
	if diff := cmp.Diff(map[string]int{"a": 2, "b": 2}, byZone); diff != "" {
		t.Errorf("pods by zone (-want +got):\n%s", diff)
	}
}

func testPreferredSpread(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 1000*gi, 10*gi)
	s.deploy(4, inGroup("app"), annotated(v1alpha1.AnnotationSpread, "preferred"), needing("1Gi"))
	s.requireCounts(2, 2)
}

func testPreferredSpreadAfterRestarts(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 1000*gi, 100*gi, 100*gi, 100*gi, 100*gi)
	s.deploy(10, inGroup("app"), annotated(v1alpha1.AnnotationSpread, "Preferred"), needing("1Gi"))
	for restart := range 4 {
		kubectl(t, c, "set", "env", "-n", s.namespace, "deployment/app", fmt.Sprint("RESTART=", restart))
		s.awaitRollout()
		s.requireCounts(2, 2, 2, 2, 2)
	}
}

func testSpreadByOwner(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi, 10*gi, 10*gi)
	s.deploy(6, func(pod *corev1.Pod) { pod.Spec.SchedulerName = v1alpha1.DefaultSchedulerName })
	s.requireCounts(2, 2, 2)
}
