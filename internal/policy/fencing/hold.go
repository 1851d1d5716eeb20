package fencing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// HoldToleration is what the webhook gives a held pod, unless it has an endless one already.
var HoldToleration = corev1.Toleration{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}

// WasHeld reports whether it is the webhook's hold that keeps a pod on a lost node.
func WasHeld(pod *corev1.Pod) bool {
	at := slices.IndexFunc(pod.Spec.Tolerations, ToleratesUnreachable)
	return at >= 0 && pod.Spec.Tolerations[at] == HoldToleration &&
		slices.Contains(strings.Split(pod.Annotations[v1alpha1.AnnotationApplied], ","), profile.AppliedHold)
}

// NeedsEviction reports a pod that was held and has turned out to be Stateless, as when it
// is older than its Dataset. Kubernetes never evicts it, so the manager does. result is the pod's.
func NeedsEviction(pod *corev1.Pod, result Result) bool {
	return result.Verdict == v1alpha1.VerdictStateless && WasHeld(pod) && Immovable(pod) == ""
}

// HasHold reports whether a pod stays on an unreachable node forever. As in
// eviction, only the first toleration that matches counts.
func HasHold(pod *corev1.Pod) bool {
	at := slices.IndexFunc(pod.Spec.Tolerations, ToleratesUnreachable)
	return at >= 0 && pod.Spec.Tolerations[at].TolerationSeconds == nil
}

// ToleratesUnreachable reports whether a toleration matches the taint that evicts pods from a lost node.
func ToleratesUnreachable(t corev1.Toleration) bool {
	return t.ToleratesTaint(klog.Logger{}, &corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}, false)
}
