package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// A mover that goes by free disk alone puts every volume on the first node.
func TestImportsBindWhereConsumersCanRun(t *testing.T) {
	c := privateCluster(t, cluster.Options{})
	nodes := newNodeGroup(t, c, 1000*gi, 100*gi, 100*gi)
	server, err := origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(server.Close)
	object := origin.Generated(1, 1<<10)
	url := server.Put("disk.img", object)
	scene := func(t *testing.T) *importScene {
		return &importScene{T: t, c: c, namespace: newNamespace(t, c, v1alpha1.DefaultProfileName), origin: server, object: object, url: url}
	}
	group := func(pod *corev1.Pod) { pod.Labels[v1alpha1.LabelReplicaGroup] = "db" }

	t.Run("a StatefulSet that comes with its Imports", func(t *testing.T) {
		s := scene(t)
		s.fill("data-db-0", "data-db-1", "data-db-2")
		s.create(s.statefulSet(3, group))
		s.awaitApart("db-0", "db-1", "db-2")
	})
	t.Run("a StatefulSet that comes after them", func(t *testing.T) {
		s := scene(t)
		for _, im := range s.fill("data-db-0", "data-db-1", "data-db-2") {
			s.awaitReason(im, "Imported", "")
		}
		s.create(s.statefulSet(3, group))
		s.awaitApart("db-0", "db-1", "db-2")
	})
	t.Run("stock anti-affinity, and a replica that runs already", func(t *testing.T) {
		s := scene(t)
		set := s.statefulSet(1, func(pod *corev1.Pod) {
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
			}}}
		})
		s.create(set)
		s.awaitRunning("db-0")
		for _, im := range s.fill("data-db-1", "data-db-2") {
			s.awaitReason(im, "Imported", "")
		}
		s.patch(set, `{"spec":{"replicas":3}}`)
		s.awaitApart("db-0", "db-1", "db-2")
	})
	t.Run("a pod with two claims, on a tainted node", func(t *testing.T) {
		s := scene(t)
		node := nodes.addNode(10*gi, map[string]string{"test.example/gpu": "yes"})
		node.report()
		kubectl(t, c, "taint", "node", node.node, "test.example/gpu:NoSchedule")
		s.fill("weights", "tokenizer")
		pod := s.application("server", "weights", "tokenizer")
		pod.Spec.NodeSelector = map[string]string{"test.example/gpu": "yes"}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "test.example/gpu", Operator: corev1.TolerationOpExists}}
		s.create(pod)
		s.awaitRunning(pod.Name)
		s.wantObject("weights", "disk.img")
		s.wantObject("tokenizer", "disk.img")
	})
	t.Run("a consumer that is corrected", func(t *testing.T) {
		s := scene(t)
		set := s.statefulSet(0, func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "mistyped"} })
		s.create(set)
		im := s.fill("data-db-0")[0]
		s.awaitReason(im, "Unschedulable", "node affinity/selector")
		s.patch(set, `{"spec":{"replicas":1,"template":{"spec":{"nodeSelector":{%q:%q}}}}}`, corev1.LabelHostname, nodes.disks[2].node)
		s.awaitApart("db-0")
	})
}

// fill creates the claims, and an Import into each.
func (s *importScene) fill(claims ...string) (imports []*v1alpha1.Import) {
	s.Helper()
	for _, name := range claims {
		imports = append(imports, s.importInto(name, name))
		s.create(s.claim(name), imports[len(imports)-1])
	}
	return imports
}

func (s *importScene) statefulSet(replicas int32, edit podEdit) *appsv1.StatefulSet {
	pod := s.application("")
	pod.Labels = map[string]string{"app": "db"}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	edit(pod)
	return &appsv1.StatefulSet{ObjectMeta: s.meta("db"), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: s.claim("").Spec}},
	}}
}

// awaitApart waits until the pods run, each on its own node.
func (s *importScene) awaitApart(pods ...string) {
	s.Helper()
	on := map[string]string{}
	for _, name := range pods {
		node := s.awaitRunning(name).Spec.NodeName
		if other, taken := on[node]; taken {
			s.Errorf("%s and %s are both on %s", other, name, node)
		}
		on[node] = name
	}
	s.wantObject(fmt.Sprint("data-", pods[len(pods)-1]), "disk.img")
}
