package replicaspread

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// EventsToRegister lists what can open a slot for a refused pod.
func (*plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		{Event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Delete | fwk.UpdatePodLabel}, QueueingHintFn: afterRivalLeaves},
		{Event: fwk.ClusterEvent{Resource: fwk.UnscheduledPod, ActionType: fwk.UpdatePodLabel}, QueueingHintFn: afterRivalLeaves},
		{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.Update}, QueueingHintFn: afterOwnEdit},
		{Event: fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add | fwk.Delete | fwk.UpdateNodeLabel}, QueueingHintFn: afterDomainsChange},
	}, nil
}

func afterRivalLeaves(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*corev1.Pod](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	r, _ := ruleOf(pod) // Only an edit helps a malformed pod.
	return queueIf(r.Group != "" && r.isRival(before) && (after == nil || !r.isRival(after))), nil
}

func afterOwnEdit(_ klog.Logger, _ *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*corev1.Pod](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	was, wasErr := ruleOf(before)
	is, isErr := ruleOf(after)
	return queueIf(isErr == nil && (wasErr != nil || was.Spread != is.Spread || was.revision != is.revision)), nil
}

func afterDomainsChange(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*corev1.Node](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	r, _ := ruleOf(pod) // Only an edit helps a malformed pod.
	if r.Group == "" {
		return fwk.QueueSkip, nil
	}
	if r.By == "" {
		return queueIf(before == nil), nil
	}
	// A node that leaves a domain takes its replicas along.
	type place struct {
		domain string
		ok     bool
	}
	var was, is place
	if before != nil {
		was.domain, was.ok = r.domainOf(before)
	}
	if after != nil {
		is.domain, is.ok = r.domainOf(after)
	}
	return queueIf(was != is), nil
}

func queueIf(worthwhile bool) fwk.QueueingHint {
	if worthwhile {
		return fwk.Queue
	}
	return fwk.QueueSkip
}
