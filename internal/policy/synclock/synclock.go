// Package synclock decides when a pod may start to write a claim that is a Sync's
// target, or is on standby. The webhook gates such a pod, and the manager lets it go.
package synclock

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// SyncsByTarget is the field by which to list the Syncs of a target claim. The
// manager's cache has it as an index, and the API server as a field selector.
const SyncsByTarget = "spec.target.claimName"

// Lock is what stands between a claim and its writers.
type Lock struct {
	// Name is the claim's, and Claim is nil if it does not exist.
	Name  string
	Claim *corev1.PersistentVolumeClaim
	// Sync is one that has the claim as its target, and Receiver a pod that may be writing it. Either may be empty.
	Sync, Receiver string
}

// Applies reports whether a new writer needs the gate. It does so even while the claim
// is promoted, as only the manager can tell that no receiver is about to start again.
func (l Lock) Applies() bool { return l.Sync != "" || l.Why() != "" }

// Why says why a writer must wait, and is empty if it need not.
func (l Lock) Why() string {
	if standby, onStandby, _ := claimmark.ReadStandby(l.Claim); onStandby {
		return fmt.Sprintf("claim %s is on standby, as the application's data may be on the other side of Sync %.63s; "+
			"the pod starts once kubectl stow promote has made this claim the one to use or was cancelled, or once you remove the claim's annotation %s",
			l.Name, cmp.Or(standby.Sync, "(unknown)"), claimmark.StandbyKey)
	}
	var mark claimmark.Promotion
	var promoted bool
	if l.Claim != nil {
		// A record of another release stops the receiver too.
		mark, promoted, _ = claimmark.ReadPromotion(l.Claim)
	}
	switch {
	case l.Sync != "" && mark.Finishing:
		return fmt.Sprintf("claim %s is the target of Sync %s, whose receiver must first leave the copy whole; if the pod does not start soon, the Sync's status says why", l.Name, l.Sync)
	case l.Receiver != "":
		return fmt.Sprintf("pod %s may still be writing to claim %s; this one starts once that has stopped", l.Receiver, l.Name)
	case l.Sync != "" && !promoted:
		return fmt.Sprintf("claim %s is the target of Sync %s; the pod starts once the manager has stopped that", l.Name, l.Sync)
	}
	return ""
}

// Guarded returns the claims whose locks a pod must pass. Movers make way for each other by other means.
func Guarded(pod *corev1.Pod) []string {
	if fencing.IsMover(pod) {
		return nil
	}
	return claims.WrittenBy(pod)
}

// Writes reports whether a pod is writing a claim, or may come to with no lock in its way.
func Writes(pod *corev1.Pod, claim string) bool {
	return !fencing.HasEnded(pod) && !podintent.HasGate(pod, v1alpha1.GateSync) && slices.Contains(claims.WrittenBy(pod), claim)
}
