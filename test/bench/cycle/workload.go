// Package cycle measures our scheduler and the stock one on a large cluster: the
// scheduling cycle alone, in this process, and the real binaries through a real
// API server.
package cycle

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	zoneCount   = 3
	newPodCount = 2000
	groupSize   = 20
	groupCount  = newPodCount / groupSize
	maxPerZone  = (groupSize + zoneCount - 1) / zoneCount

	namespace  = "bench"
	groupLabel = "app"
)

// A Shape is the size of a cluster, and what its new pods are like.
type Shape struct {
	Nodes, RunningPerNode int
	// Roomy gives the disks four times the room, so that a small cluster takes the new pods too.
	Roomy bool
	// Claims makes the new pods a StatefulSet's, each with a claim that is bound to a volume of one zone.
	Claims bool
	// ByZone has KubeStow spread each group over the zones, and not over the nodes.
	ByZone bool
	// Preferences gives nodes labels, soft taints and images, and the new pods a liking for some of them.
	Preferences bool
}

// constrained picks the fifth of the running pods that carry the constraint.
func (s Shape) constrained(node, slot int) bool { return (node*s.RunningPerNode+slot)%10 < 2 }

// A Constraint makes a pod keep off the nodes that have another of its group.
type Constraint func(pod *corev1.Pod, group string)

// A workload is the same for every scheduler, but for the constraint.
type workload struct {
	nodes            []corev1.Node
	running, pending []corev1.Pod
	claims           []corev1.PersistentVolumeClaim
	volumes          []corev1.PersistentVolume
}

// newWorkload constrains no pod if constrain is nil.
func newWorkload(shape Shape, schedulerName string, constrain Constraint) *workload {
	w := &workload{pending: newPods(shape, schedulerName, constrain)}
	for node := range shape.Nodes {
		w.nodes = append(w.nodes, newNode(node))
		for slot := range shape.RunningPerNode {
			w.running = append(w.running, newRunningPod(shape, node, slot, schedulerName, constrain))
		}
	}
	if shape.Claims {
		w.addClaims()
	}
	if shape.Preferences {
		w.addPreferences()
	}
	return w
}

func newRunningPod(shape Shape, node, slot int, schedulerName string, constrain Constraint) corev1.Pod {
	group := fmt.Sprintf("running-%d-%d", node/groupSize, slot)
	pod := newPod(runningName(node, slot), group, schedulerName)
	if constrain != nil && shape.constrained(node, slot) {
		constrain(&pod, group)
	}
	pod.Spec.NodeName, pod.Status.Phase = nodeName(node), corev1.PodRunning
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: group, UID: types.UID(group), Controller: new(true)}}
	return pod
}

// newPods are the pods to place, in the order of their creation: one of each group in turn.
func newPods(shape Shape, schedulerName string, constrain Constraint) []corev1.Pod {
	pods := make([]corev1.Pod, newPodCount)
	for i := range pods {
		group := fmt.Sprintf("new-%d", i%groupCount)
		pods[i] = newPod(newName(i), group, schedulerName)
		if constrain != nil {
			constrain(&pods[i], group)
		}
		if shape.ByZone && pods[i].Annotations != nil {
			pods[i].Annotations[v1alpha1.AnnotationSpreadBy] = corev1.LabelTopologyZone
			pods[i].Annotations[v1alpha1.AnnotationMaxPerDomain] = fmt.Sprint(maxPerZone)
		}
	}
	return pods
}

func nodeName(node int) string { return fmt.Sprintf("node-%04d", node) }

func nodeNumber(name string) int {
	node, _ := strconv.Atoi(strings.TrimPrefix(name, "node-")) // All names are nodeName's.
	return node
}

func zoneName(node int) string { return fmt.Sprintf("zone-%d", node%zoneCount) }

func newName(pod int) string { return fmt.Sprintf("new-%04d", pod) }

// runningName is also the pod's UID, unless an API server gives it another.
func runningName(node, slot int) string { return fmt.Sprintf("running-%04d-%d", node, slot) }

func newNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{v1alpha1.LabelProfile: v1alpha1.DefaultProfileName},
	}}
}

func newNode(node int) corev1.Node {
	name := nodeName(node)
	size := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("32"),
		corev1.ResourceMemory: resource.MustParse("128Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname:     name,
			corev1.LabelTopologyZone: zoneName(node),
		}},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size},
	}
}

func newPod(name, group, schedulerName string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, UID: types.UID(name), ResourceVersion: "1",
			Labels: map[string]string{groupLabel: group},
		},
		Spec: corev1.PodSpec{
			SchedulerName: schedulerName,
			Containers: []corev1.Container{{
				Name: "app", Image: "registry.example/app:1",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
			}},
		},
	}
}
