package fencing

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A pod's record is all that keeps the next writer at the gate. This file says when it may not go yet.

// IsForcedDeletion reports whether a deletion or an eviction with this grace period, which
// may be nil, removes a pod's record without waiting for kubelet to report that it has stopped.
func IsForcedDeletion(pod *corev1.Pod, grace *int64) bool {
	if grace == nil && pod.DeletionTimestamp == nil {
		grace = pod.Spec.TerminationGracePeriodSeconds
	}
	return grace != nil && *grace == 0
}

// A Stake is what a pod that may be running could write beside another.
type Stake struct {
	Volumes []Volume
	Node    NodeState
}

// StakeOf returns the unfenced volumes of a pod that is held, or those that it has in
// common with one that is. It has none once the pod is known to have stopped. others gives the
// pods of a namespace.
func (g Gate) StakeOf(pod *corev1.Pod, others func(namespace string) ([]corev1.Pod, error)) (stake Stake, err error) {
	if pod.Spec.NodeName == "" || HasEnded(pod) || !g.isOn() || isSender(pod) {
		return stake, nil
	}
	result, err := Classify(pod, g.settings(), g.Storage)
	if err != nil || result.Action != Hold {
		return stake, err
	}
	if stake.Node, err = g.Node(pod.Spec.NodeName); err != nil || stake.Node == NodeOutOfService {
		return stake, err
	}
	held := Selects(g.Settings, pod) || g.MissingProfile != "" && IsMarkedHeld(pod)
	for i, volume := range result.Volumes {
		if volume.Class != Unfenced {
			continue
		}
		wanted := held
		if !held {
			if wanted, err = g.isWanted(pod, &pod.Spec.Volumes[i], others); err != nil {
				return stake, err
			}
		}
		if wanted {
			stake.Volumes = append(stake.Volumes, volume)
		}
	}
	return stake, nil
}

// isWanted reports whether another pod needs a volume for itself. One of another namespace counts only with a claim.
func (g Gate) isWanted(pod *corev1.Pod, volume *corev1.Volume, others func(string) ([]corev1.Pod, error)) (bool, error) {
	aliases, err := g.Aliases(pod, volume)
	if err != nil {
		return false, err
	}
	for _, alias := range slices.DeleteFunc(aliases, func(r Ref) bool { return r.Nested }) {
		namespace := pod.Namespace
		if alias.IsClaim() {
			namespace = alias.Namespace
		}
		pods, err := others(namespace)
		if err != nil {
			return false, err
		}
		for i := range pods {
			if other := &pods[i]; other.UID != pod.UID && !HasEnded(other) && slices.Contains(Refs(other), alias) {
				if insists, err := g.insists(other, alias); insists || err != nil {
					return insists, err
				}
			}
		}
	}
	return false, nil
}

// Why says why the pod's record has to stay, and how to be rid of it.
func (s Stake) Why(pod *corev1.Pod) string {
	risk := fmt.Sprintf("the pod may still be writing %s on node %s, and once its record is gone another pod could too", Describe(s.Volumes), pod.Spec.NodeName)
	if s.Node == NodeReporting {
		return risk + "; delete it with --grace-period=1, and it goes as soon as it has stopped. If it then stays, " + OutOfServiceAdvice(pod.Spec.NodeName)
	}
	return risk + "; " + OutOfServiceAdvice(pod.Spec.NodeName)
}
