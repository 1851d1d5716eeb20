package profile

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// route sends the pods that scheduling.pods selects to the Profile's scheduler.
func route(t *target) bool {
	scheduling := &t.spec.Scheduling
	selected := scheduling.Pods == v1alpha1.PodsAll ||
		scheduling.Pods == v1alpha1.PodsStorage && (t.facts.PoolClaim || declaresStorage(t.pod, t.part))
	if !selected || !routable(t.pod) || t.pod.Spec.SchedulerName == scheduling.SchedulerName {
		return false
	}
	t.pod.Spec.SchedulerName = scheduling.SchedulerName
	return true
}

// routable reports whether a pod has left the choice of scheduler open. The API
// server fills in default-scheduler before admission, so that name counts as no choice.
func routable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
}

func declaresStorage(pod *corev1.Pod, part part) bool {
	return part.settings != nil || pod.Labels[v1alpha1.LabelReplicaGroup] != "" || podintent.HasDiskNeed(pod)
}
