package fencing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// NodeState says what can be known of the pods on a node.
type NodeState int

// The states.
const (
	// NodeReporting is a node whose kubelet tells of its pods, be it Ready or not.
	NodeReporting NodeState = iota
	// NodeLost is an unreachable node, whose pods may still be running.
	NodeLost
	// NodeOutOfService is one that an admin has declared to be off.
	NodeOutOfService
)

// StateOfNode takes nil for a Node that does not exist, whose machine still may.
// Like Kubernetes, it does not believe the out-of-service taint of a Ready node.
func StateOfNode(node *corev1.Node) NodeState {
	if node == nil {
		return NodeLost
	}
	ready := ReadyCondition(node).Status
	switch {
	case ready != corev1.ConditionTrue && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }):
		return NodeOutOfService
	case ready == corev1.ConditionUnknown:
		return NodeLost
	}
	return NodeReporting
}

// ReadyCondition is zero for a node that has none yet.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// OutOfServiceAdvice tells an admin how to free the volumes of a lost node.
func OutOfServiceAdvice(node string) string {
	return "bring the node back, or make sure that it is off and then run: kubectl stow release " + node
}
