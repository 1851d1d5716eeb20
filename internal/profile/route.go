package profile

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Routable reports whether a pod has left the choice of scheduler open. The API
// server fills in default-scheduler before admission, so that name counts as no choice.
func Routable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
}

// route sends the pods that scheduling.pods selects to the Profile's scheduler.
func route(pod *corev1.Pod, spec *v1alpha1.ProfileSpec, traits Traits) bool {
	scheduling := &spec.Scheduling
	selected := scheduling.Pods == v1alpha1.PodsAll || scheduling.Pods == v1alpha1.PodsStorage && traits.Storage
	if !selected || !Routable(pod) || pod.Spec.SchedulerName == scheduling.SchedulerName {
		return false
	}
	pod.Spec.SchedulerName = scheduling.SchedulerName
	return true
}
