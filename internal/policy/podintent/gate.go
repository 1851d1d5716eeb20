package podintent

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// HasGate reports whether a pod has the scheduling gate of that name.
func HasGate(pod *corev1.Pod, name string) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
}
