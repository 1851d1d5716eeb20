package moverrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Slim cuts a mover pod down, in place, to what controllers read from the cache: its
// metadata, its node and what its status says of the mover. Most of the rest
// is the manager's certificate and kubelet's account of the container.
func Slim(pod *corev1.Pod) {
	pod.ManagedFields = nil
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, ReadinessGates: pod.Spec.ReadinessGates}
	whole := pod.Status
	pod.Status = corev1.PodStatus{
		Phase: whole.Phase, Reason: whole.Reason, Message: whole.Message, PodIP: whole.PodIP, StartTime: whole.StartTime,
		InitContainerStatuses: whole.InitContainerStatuses, ContainerStatuses: whole.ContainerStatuses,
		// A copy, as the whole list has room for eight.
		Conditions: slices.Clone(slices.DeleteFunc(whole.Conditions, isPastStep)),
	}
	for _, statuses := range [][]corev1.ContainerStatus{whole.InitContainerStatuses, whole.ContainerStatuses} {
		for i, status := range statuses {
			statuses[i] = corev1.ContainerStatus{Name: status.Name, Image: status.Image, State: status.State}
		}
	}
}

// isPastStep reports whether a condition only says that a step on the way to running was taken.
func isPastStep(c corev1.PodCondition) bool {
	return c.Status == corev1.ConditionTrue && (c.Type == corev1.PodScheduled || c.Type == corev1.PodInitialized || c.Type == corev1.PodReadyToStartContainers)
}
