// Package cycle measures the scheduling cycle of a large cluster, in this
// process and with no API server in the way: ours, and the stock scheduler's.
package cycle

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	nodeCount = 5000
	zoneCount = 3
	// Of each node's running pods, the first few carry the constraint.
	runningPerNode     = 10
	constrainedPerNode = 2
	newPodCount        = 2000
	groupSize          = 20

	namespace  = "bench"
	groupLabel = "app"
)

// A Constraint makes a pod keep off the nodes that hold another of its group.
type Constraint func(pod *corev1.Pod, group string)

// A workload is the same for every scheduler, but for the constraint.
type workload struct {
	nodes            []corev1.Node
	running, pending []corev1.Pod
}

// newWorkload constrains no pod if constrain is nil.
func newWorkload(schedulerName string, constrain Constraint) *workload {
	pod := func(name, group string, constrained bool) corev1.Pod {
		p := newPod(name, group, schedulerName)
		if constrained && constrain != nil {
			constrain(&p, group)
		}
		return p
	}
	w := &workload{}
	for node := range nodeCount {
		w.nodes = append(w.nodes, newNode(node))
		for slot := range runningPerNode {
			p := pod(runningName(node, slot), fmt.Sprintf("running-%d-%d", node/groupSize, slot), slot < constrainedPerNode)
			p.Spec.NodeName, p.Status.Phase = nodeName(node), corev1.PodRunning
			w.running = append(w.running, p)
		}
	}
	for i := range newPodCount {
		w.pending = append(w.pending, pod(fmt.Sprintf("new-%04d", i), fmt.Sprintf("new-%d", i/groupSize), true))
	}
	return w
}

func nodeName(node int) string { return fmt.Sprintf("node-%04d", node) }

// runningName is also the pod's UID.
func runningName(node, slot int) string { return fmt.Sprintf("running-%04d-%d", node, slot) }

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
			corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", node%zoneCount),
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
