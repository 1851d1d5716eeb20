package nodeloss

import (
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// AtGate says why a gated pod waits, or that it passes.
func AtGate(turn fencing.Turn) Decision {
	d := Decision{Reason: ReasonPassed, Message: turn.Why()}
	switch {
	case len(turn.OtherGates) > 0:
		d.Reason = ReasonWaitingForGates
	case turn.Unbound != "":
		d.Reason = ReasonWaitingForClaim
	case turn.Blocker != nil && turn.Blocker.Foreign:
		d.Reason = ReasonWaitingForWriter
	case turn.Blocker != nil && turn.Blocker.Node == fencing.NodeLost:
		d.Reason, d.Because = ReasonWaitingForNode, turn.Blocker.Pod
	case turn.Blocker != nil:
		d.Reason, d.Because = ReasonWaitingForWriter, turn.Blocker.Pod
	}
	return d
}

// Findings say how a selected pod would go unprotected if its node were lost.
// piraeus is whether that HA controller runs.
func Findings(pod *corev1.Pod, result fencing.Result, piraeus bool) []Decision {
	var found []Decision
	if result.Action == fencing.Hold && !fencing.HasHold(pod) {
		found = append(found, Decide(ReasonHoldMissing, "this %s pod should be held because of %.500s, but could not be given the hold, so Kubernetes would evict it "+
			"from a lost node; see the manager's log, or delete it with a grace period while its node is healthy", result.Verdict, fencing.Describe(result.Blamed())))
	}
	if piraeus && fencing.PiraeusWouldAct(pod, result) {
		found = append(found, Decide(ReasonPiraeusOverlap, "the Piraeus HA controller also fails this %s pod over, whatever its verdict; give it the annotation %s, or turn that controller off",
			result.Verdict, fencing.AnnotationPiraeusIgnore))
	}
	return found
}
