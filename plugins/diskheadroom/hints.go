package diskheadroom

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// EventsToRegister covers what the ledger does not see. Changes to the ledger
// wake pods through the tracker, since a hint could run before the ledger had
// the change and the wake-up would be lost.
func (p *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		// A node's report may have come before the node itself.
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add}},
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.UpdateNodeTaint | fwk.Delete}, QueueingHintFn: afterNomineesNodeChanges},
		{Event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Delete}, QueueingHintFn: p.afterNominationEnds},
		{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.Update}, QueueingHintFn: afterOwnEdit},
		{Event: fwk.ClusterEvent{Resource: fwk.PersistentVolumeClaim, ActionType: fwk.Add | fwk.Update}, QueueingHintFn: afterClaimChange},
	}, nil
}

// A victim on a node that is lost never ends, so its preemptor has to look elsewhere.
func afterNomineesNodeChanges(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	node, _, err := schedutil.As[*corev1.Node](oldObj, newObj)
	if err != nil || node != nil && node.Name == pod.Status.NominatedNodeName {
		return fwk.Queue, err
	}
	return fwk.QueueSkip, nil
}

// The scheduler announces a lapsed nomination as the deletion of an assigned pod.
func (p *plugin) afterNominationEnds(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	gone, _, err := schedutil.As[*corev1.Pod](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	if gone.Status.NominatedNodeName != "" && gone.UID != pod.UID && (podintent.HasDiskNeed(gone) || len(p.poolOf) > 0) {
		return fwk.Queue, nil
	}
	return fwk.QueueSkip, nil
}

func afterOwnEdit(_ klog.Logger, _ *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*corev1.Pod](oldObj, newObj)
	if err != nil || before.Annotations[v1alpha1.AnnotationDisk] != after.Annotations[v1alpha1.AnnotationDisk] {
		return fwk.Queue, err
	}
	return fwk.QueueSkip, nil
}

// A claim that is made anew or bound elsewhere changes the pod's need.
func afterClaimChange(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	_, claim, err := schedutil.As[*corev1.PersistentVolumeClaim](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	for i := range pod.Spec.Volumes {
		if claim.Namespace == pod.Namespace && claim.Name == claimName(pod, &pod.Spec.Volumes[i]) {
			return fwk.Queue, nil
		}
	}
	return fwk.QueueSkip, nil
}
