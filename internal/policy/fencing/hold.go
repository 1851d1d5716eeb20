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
	return at >= 0 && pod.Spec.Tolerations[at] == HoldToleration && IsMarkedHeld(pod)
}

// IsMarkedHeld reports a pod that was given the hold. The chart's webhooks go by the same mark.
func IsMarkedHeld(pod *corev1.Pod) bool { return hasMark(pod, profile.AppliedHold) }

// IsMarkedForTurn reports a pod that was given the gate without the hold.
func IsMarkedForTurn(pod *corev1.Pod) bool { return hasMark(pod, profile.AppliedTurn) }

func hasMark(pod *corev1.Pod, mark string) bool {
	return slices.Contains(strings.Split(pod.Annotations[v1alpha1.AnnotationApplied], ","), mark)
}

// AddHold keeps a pod from being evicted from a lost node, by a change that a running pod can take.
func AddHold(pod *corev1.Pod) {
	profile.MarkApplied(pod, profile.AppliedHold)
	if HasHold(pod) {
		return
	}
	// Eviction goes by the first match. One that differs in more than its time stays, behind ours.
	list := pod.Spec.Tolerations
	switch at := slices.IndexFunc(list, ToleratesUnreachable); {
	case at < 0:
		pod.Spec.Tolerations = append(list, HoldToleration)
	case list[at].MatchToleration(&HoldToleration):
		list[at] = HoldToleration
	default:
		pod.Spec.Tolerations = slices.Insert(list, at, HoldToleration)
	}
}

// MayTakeTurn reports whether a pod that is not selected can be made to wait for one that is held.
// A mover, ours or another tool's, is made to run beside the application.
func MayTakeTurn(pod *corev1.Pod) bool { return !IsMover(pod) && !profile.HasRole(pod) }

// NeedsTurn reports whether a new pod that is not held needs the gate all the same: a held
// pod may have one of its volumes, or a claim may yet bind to other storage than its class promises.
func (r Result) NeedsTurn() bool {
	return r.Action == Hold || slices.ContainsFunc(r.Volumes, func(v Volume) bool { return v.Binding != Settled })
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
