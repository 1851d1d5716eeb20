// Package nodeloss decides what to do about the pods and attachments of a lost
// node, and when. Package fencing says whether a pod's storage makes moving it safe;
// this one adds the waits, the brake and the backoff, and the words for each outcome.
//
// A node is unreachable once Kubernetes says so. Well before that it is silent, if its
// agent and its kubelet have both stopped renewing their Leases. That moves only Safe pods.
//
// It does no I/O and reads no clock.
package nodeloss

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Reason is that of an event, and the label of its metrics.
type Reason string

// The reasons of failover.
const (
	ReasonPending          Reason = "FailoverPending"
	ReasonSettling         Reason = "FailoverSettling"
	ReasonBraked           Reason = "FailoverBraked"
	ReasonBackingOff       Reason = "FailoverBackingOff"
	ReasonRateLimited      Reason = "FailoverRateLimited"
	ReasonDryRun           Reason = "FailoverDryRun"
	ReasonFailed           Reason = "FailoverFailed"
	ReasonFailedOver       Reason = "FailedOver"
	ReasonEvicted          Reason = "StatelessEvicted"
	ReasonMoverDeleted     Reason = "MoverFailedOver"
	ReasonFinalizers       Reason = "WaitingForFinalizers"
	ReasonReleased         Reason = "AttachmentReleased"
	ReasonStillNeeded      Reason = "AttachmentStillNeeded"
	ReasonCancelled        Reason = "FailoverCancelled"
	ReasonHeld             Reason = "Held"
	ReasonNotHeld          Reason = "LostWithoutHold"
	ReasonPinned           Reason = "Pinned"
	ReasonNotMovable       Reason = "NotMovable"
	ReasonLeftToKubernetes Reason = "LeftToKubernetes"
	ReasonNoProfile        Reason = "ProfileNotFound"
)

// The reasons of the fencing gate.
const (
	ReasonWaitingForWriter Reason = "WaitingForWriter"
	ReasonWaitingForNode   Reason = "WaitingForLostNode"
	ReasonWaitingForClaim  Reason = "WaitingForClaim"
	ReasonWaitingForGates  Reason = "WaitingForOtherGates"
	ReasonPassed           Reason = "FencingGateRemoved"
)

// The reasons of what is found ahead of any loss.
const (
	ReasonHoldAdded      Reason = "HoldAdded"
	ReasonNodeDeleted    Reason = "HeldOnDeletedNode"
	ReasonHoldMissing    Reason = "HoldMissing"
	ReasonPiraeus        Reason = "PiraeusHAController"
	ReasonPiraeusOverlap Reason = "PiraeusAlsoActs"
)

const normal, warning = corev1.EventTypeNormal, corev1.EventTypeWarning

// EventTypes has every Reason.
var EventTypes = map[Reason]string{
	ReasonPending: normal, ReasonSettling: normal, ReasonBraked: warning, ReasonBackingOff: warning, ReasonRateLimited: warning,
	ReasonDryRun: warning, ReasonFailed: warning, ReasonFailedOver: warning, ReasonMoverDeleted: warning, ReasonFinalizers: warning,
	ReasonReleased: normal, ReasonStillNeeded: warning, ReasonCancelled: normal, ReasonHeld: warning, ReasonNotHeld: warning,
	ReasonPinned: warning, ReasonNotMovable: warning, ReasonLeftToKubernetes: normal, ReasonNoProfile: warning, ReasonEvicted: warning,
	ReasonWaitingForWriter: normal, ReasonWaitingForNode: warning, ReasonWaitingForGates: normal, ReasonPassed: normal,
	ReasonHoldMissing: warning, ReasonPiraeus: warning, ReasonPiraeusOverlap: warning,
	ReasonWaitingForClaim: normal, ReasonHoldAdded: normal, ReasonNodeDeleted: warning,
}

// A Decision is what to do, or why not. It is zero where there is nothing to do or say.
type Decision struct {
	Reason  Reason
	Message string
	// Wait is how long it stands if nothing else changes, or zero.
	Wait time.Duration
	// Because is the other pod that it is about, if any.
	Because *corev1.Pod
}

// Decide formats a Decision.
func Decide(reason Reason, format string, args ...any) Decision {
	return Decision{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// DeletesPod reports a decision to fail the pod over or to evict it.
func (d Decision) DeletesPod() bool { return d.Reason == ReasonFailedOver || d.Reason == ReasonEvicted }

func (d Decision) lasting(wait time.Duration) Decision {
	d.Wait = wait
	return d
}
