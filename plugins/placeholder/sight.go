package placeholder

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/scaleup"
	"kubestow.io/kubestow/plugins/diskheadroom"
	"kubestow.io/kubestow/plugins/replicaspread"
)

// sight reads a failed attempt. It returns nil if no node lacked only a slot or room.
// settled is false while a pod that this one may replace is about to free such a node.
func sight(pod *corev1.Pod, cycle fwk.CycleState, nodes []fwk.NodeInfo, statuses fwk.NodeToStatusReader) (_ *scaleup.Sighting, settled bool) {
	var refusers []scaleup.Refuser
	lacking, now := 0, time.Now()
	for _, node := range nodes {
		refusal, hidden := refusalOf(statuses.Get(node.Node().Name))
		if !hidden {
			continue
		}
		r := scaleup.Refuser{Node: node.Node(), Refusal: refusal}
		if refusal != scaleup.Other {
			if slices.ContainsFunc(node.GetPods(), func(other fwk.PodInfo) bool { return makesWay(other.GetPod(), pod, now) }) {
				return nil, false
			}
			if lacking++; lacking <= scaleup.MaxPods {
				r.Free = freeOn(node)
			}
		}
		r.Served = !r.Node.CreationTimestamp.Before(&pod.CreationTimestamp) && slices.ContainsFunc(node.GetPods(), func(info fwk.PodInfo) bool {
			other := info.GetPod()
			return other.Spec.SchedulerName == pod.Spec.SchedulerName && other.CreationTimestamp.Before(&r.Node.CreationTimestamp)
		})
		refusers = append(refusers, r)
	}
	if lacking == 0 {
		return nil, true
	}
	return &scaleup.Sighting{Refusers: refusers, FullDomains: replicaspread.FullDomains(cycle)}, true
}

// refusalOf also reports whether a placeholder could hide the refusal from an autoscaler.
func refusalOf(status *fwk.Status) (_ scaleup.Refusal, hidden bool) {
	if status == nil {
		return scaleup.Other, false
	}
	switch status.Plugin() {
	case names.NodeResourcesFit, names.TaintToleration, names.NodeUnschedulable:
		return scaleup.Other, false
	case replicaspread.Name:
		return scaleup.NoSlot, true
	case diskheadroom.Name:
		// Its other refusals are for want of a report.
		if status.Code() == fwk.Unschedulable || strings.Contains(status.Message(), "free inodes") || strings.Contains(status.Message(), "had no pool") {
			return scaleup.NoRoom, true
		}
	}
	return scaleup.Other, true
}

// makesWay reports whether other is a replica of pod's that is within its grace period.
func makesWay(other, pod *corev1.Pod, now time.Time) bool {
	if other.DeletionTimestamp == nil || other.DeletionTimestamp.Time.Before(now) || other.Namespace != pod.Namespace {
		return false
	}
	if group := pod.Labels[v1alpha1.LabelReplicaGroup]; group != "" {
		return other.Labels[v1alpha1.LabelReplicaGroup] == group
	}
	a, b := metav1.GetControllerOfNoCopy(pod), metav1.GetControllerOfNoCopy(other)
	return a != nil && b != nil && a.UID == b.UID
}

func freeOn(node fwk.NodeInfo) corev1.ResourceList {
	all, used := node.GetAllocatable(), node.GetRequested()
	count := func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }
	free := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(all.GetMilliCPU()-used.GetMilliCPU(), resource.DecimalSI),
		corev1.ResourceMemory:           count(all.GetMemory() - used.GetMemory()),
		corev1.ResourceEphemeralStorage: count(all.GetEphemeralStorage() - used.GetEphemeralStorage()),
		corev1.ResourcePods:             count(int64(all.GetAllowedPodNumber() - len(node.GetPods()))),
	}
	for name, amount := range all.GetScalarResources() {
		free[name] = count(amount - used.GetScalarResources()[name])
	}
	return free
}
