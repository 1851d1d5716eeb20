package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// markRunning reports init containers as done, and sidecars and containers as running.
func markRunning(pod *corev1.Pod, now metav1.Time) {
	status := &pod.Status
	status.Phase = corev1.PodRunning
	status.StartTime = &now
	status.HostIP = nodeIP
	status.ObservedGeneration = pod.Generation
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		s := running(c, now)
		if ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
			complete(&s, now)
			s.Ready = true
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, s)
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, running(c, now))
	}
	setConditions(status, corev1.ConditionTrue, now,
		corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady)
}

// markStopped reports that every container has ended cleanly.
func markStopped(pod *corev1.Pod, now metav1.Time) {
	status := &pod.Status
	if status.Phase == corev1.PodRunning {
		status.Phase = corev1.PodSucceeded
	} else {
		status.Phase = corev1.PodFailed // It never ran.
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			if statuses[i].State.Running != nil {
				complete(&statuses[i], now)
			}
		}
	}
	setConditions(status, corev1.ConditionFalse, now, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady)
}

func running(c corev1.Container, now metav1.Time) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, Ready: true, Started: ptr.To(true),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}
}

func complete(s *corev1.ContainerStatus, now metav1.Time) {
	s.Ready, s.Started = false, ptr.To(false)
	s.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		Reason: "Completed", StartedAt: s.State.Running.StartedAt, FinishedAt: now,
	}}
}

func setConditions(status *corev1.PodStatus, to corev1.ConditionStatus, now metav1.Time, types ...corev1.PodConditionType) {
	for _, t := range types {
		condition := corev1.PodCondition{Type: t, Status: to, LastTransitionTime: now}
		i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == t })
		if i < 0 {
			status.Conditions = append(status.Conditions, condition)
		} else if status.Conditions[i].Status != to {
			status.Conditions[i] = condition
		}
	}
}
