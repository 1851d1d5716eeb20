// Package nodeloss words what becomes of a pod whose node is lost, and what to do about a missing hold.
package nodeloss

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// PaintVerdict colours the verdicts that are safe, and those that call for a hold.
func PaintVerdict(p output.Painter, verdict v1alpha1.Verdict) string {
	switch verdict {
	case v1alpha1.VerdictMixed, v1alpha1.VerdictUnfenced:
		return p.Paint(output.DoubtColour, string(verdict))
	case v1alpha1.VerdictSafe:
		return p.Paint(output.GoodColour, string(verdict))
	default:
		return string(verdict)
	}
}

// Outcome says what becomes of a selected pod when its node is lost.
func Outcome(result fencing.Result, settings *v1alpha1.Fencing, pod *corev1.Pod) string {
	switch result.Action {
	case fencing.FailOver:
		if why := fencing.Immovable(pod); why != "" {
			return "left alone: " + why
		}
		text := "failed over after " + settings.FailoverAfter.Duration.String()
		if result.Verdict == v1alpha1.VerdictMixed {
			text += ", at the risk of two writers"
		}
		return text
	case fencing.Hold:
		return "held, so that there is no second writer"
	case fencing.LeaveAlone:
		return "left alone: its storage is on that node"
	}
	if fencing.NeedsEviction(pod, result) {
		return "evicted after " + settings.FailoverAfter.Duration.String() + ", as its hold has turned out to be needless"
	}
	return "left to Kubernetes"
}

// DescribeVolume gives one line, which is not yet printable.
func DescribeVolume(v fencing.Volume) string {
	return "volume " + v.Name + " is " + string(v.Class) + ": " + v.Reason
}

// IsExempt reports whether the webhook never sees a namespace, whatever its label.
func IsExempt(namespace string) bool {
	return namespace == metav1.NamespaceSystem || namespace == chart.UsualNamespace
}

// ProfileSwapRisk goes with any advice to mend a namespace whose Profile is missing.
const ProfileSwapRisk = "a Profile without the same fencing lets gated pods start beside the writers they wait for"

// GraceFlag is for deleting a pod that has no grace period. Without it the pod
// would go before kubelet has stopped it, and the next writer would pass the gate.
func GraceFlag(pod *corev1.Pod) string {
	if ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) == 0 {
		return " --grace-period=1"
	}
	return ""
}

// HowToHold says how a pod that lacks its hold comes by one, and whether deleting it is all that takes.
func HowToHold(pod *corev1.Pod) (text string, byDeleting bool) {
	when := " while its node is healthy"
	if flag := GraceFlag(pod); flag != "" {
		when = " with" + flag + when
	}
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case IsExempt(pod.Namespace):
		return "move the workload to another namespace, as the webhook holds no pod in " + pod.Namespace, false
	case static:
		return "run it from a workload, as a static pod cannot be held", false
	case metav1.GetControllerOfNoCopy(pod) == nil:
		return "nothing would replace the pod: keep its manifest, delete it" + when + ", and create it again", false
	}
	return "delete the pod" + when + ", and its replacement is held", true
}
