package cli

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// graver reports whether verdict a comes before b in the order in which verdicts match.
func graver(a, b v1alpha1.Verdict) bool {
	return slices.Index(fencing.Verdicts, a) < slices.Index(fencing.Verdicts, b)
}

func paintVerdict(p painter, verdict v1alpha1.Verdict) string {
	switch verdict {
	case v1alpha1.VerdictMixed, v1alpha1.VerdictUnfenced:
		return p.paint("33", string(verdict))
	case v1alpha1.VerdictSafe:
		return p.paint("32", string(verdict))
	default:
		return string(verdict)
	}
}

// whenLost says what becomes of a selected pod when its node is lost.
func whenLost(result fencing.Result, settings *v1alpha1.Fencing, pod *corev1.Pod) string {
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

// describeVolume gives one line, which is not yet printable.
func describeVolume(v fencing.Volume) string {
	return "volume " + v.Name + " is " + string(v.Class) + ": " + v.Reason
}
