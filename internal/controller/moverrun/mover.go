package moverrun

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// Mover is work on a claim that one pod at a time does. The pod's name is fixed, so
// the API server itself refuses a second while the first may still be running.
//
// Its methods are the decisions of one pass, and do no I/O. They change the record
// that it points into, and its Step.
type Mover struct {
	Attempts
	PodName string
	// Claim and Pod are nil if they do not exist.
	Claim *corev1.PersistentVolumeClaim
	Pod   *Pod
	// Digests are those that a new pod would have. They are zero if none can be made.
	Digests Digests
	// Identity points to what is stored about who the next pod runs as.
	Identity *moverpod.Identity

	Step
}

// Digests stand for what a pod was made from.
type Digests struct {
	// Spec covers what the pod must be replaced for.
	Spec string
	// Settings covers the image and the Profile's defaults. New ones are no reason
	// to stop a transfer, but may be the cure for a pod that cannot start.
	Settings string
}

// Step is what to do once the record is stored. At most one field is set.
type Step struct {
	Delete bool
	// Start says that the next pod is due. A controller may still decline.
	Start bool
}

// Verdict is what a controller makes of the end of a pod. With the zero Verdict, a failure counts.
type Verdict struct {
	// Pending keeps the attempt open, as another pod has the last word.
	Pending bool
	// Blameless is for a failure that is dealt with elsewhere.
	Blameless bool
	// Remedy may name an identity that does better, and else adds its advice to the failure.
	Remedy moverpod.Remedy
}

// Current reports whether there is a pod, and it is that of the open attempt.
func (m *Mover) Current() bool {
	return m.Pod != nil && m.Count.Open && m.Pod.Attempt == m.Count.Attempts
}

// Settle ends the open attempt if its pod has ended. It comes first in a pass.
// The end of a pod that was to be replaced anyway means nothing, and is not judged.
func (m *Mover) Settle(judge func(*Pod) Verdict) {
	m.adopt()
	if !m.Current() || !m.Pod.State.Ended() {
		return
	}
	if !m.outdated() {
		switch verdict, state := judge(m.Pod), m.Pod.State; {
		case verdict.Pending:
			return
		case verdict.Blameless || state.Phase == moverpod.Succeeded:
		case verdict.Remedy.Retry:
			*m.Identity = verdict.Remedy.Next
		default:
			state.Cause.Message = verdict.Remedy.Explain(state.Cause.Message)
			m.Fail(state.Cause, state.Ran())
		}
	}
	*m.Count = m.Count.Abandon()
}

// Advance keeps the pod of the open attempt, or else moves towards the next: it
// stops the old pod, waits for the backoff, frees the name, and asks for a start.
// With replace, even a pod that is up to date gives way, without blame.
//
// The outcome is zero while the mover runs.
func (m *Mover) Advance(replace bool) reconcile.Outcome {
	if m.Current() && !replace && !m.outdated() {
		return m.podOutcome()
	}
	m.stop(true)
	if outcome, waits := m.BackOff(); waits {
		return outcome
	}
	if m.Pod == nil {
		m.Start = true
		// No watch would tell of a pod that was deleted before the cache saw it.
		return m.starting().After(5 * time.Second)
	}
	if m.Delete = true; m.onLostNode() {
		return m.podOutcome()
	}
	return Starting("the next attempt starts once pod %s of the last is gone", m.PodName)
}

// Halt stops the mover without blame, for a reason that is its owner's. If a person
// has to step in, a failed pod stays for its log.
func (m *Mover) Halt(why reconcile.Outcome) { m.stop(why.State == reconcile.StateStalled) }

// Finish ends the work for good.
func (m *Mover) Finish() {
	m.adopt()
	*m.Count, m.Delete = m.Count.Succeed(), m.Pod != nil
}

// LookAgain is when the clock alone may change the decision, or zero.
func (m *Mover) LookAgain() time.Duration {
	if m.Pod == nil {
		return m.Plan().UntilDeadline
	}
	return reconcile.Sooner(m.Plan().UntilDeadline, m.Pod.LookAgain)
}

// Stamp marks a pod as that of the open attempt, or of the next if none is open.
func (m *Mover) Stamp(pod *corev1.Pod) {
	pod.Labels[moverpod.LabelClaim] = string(m.Claim.UID)
	if m.Side != "" {
		pod.Labels[moverpod.LabelSide] = m.Side
	}
	pod.Annotations[annotationAttempt] = strconv.Itoa(int(m.Count.Begin().Attempts))
	pod.Annotations[annotationSpec], pod.Annotations[annotationSettings] = m.Digests.Spec, m.Digests.Settings
}

// adopt takes up a pod that a lost record does not know.
func (m *Mover) adopt() {
	if m.Pod != nil && m.Pod.Attempt > m.Count.Attempts {
		m.Count.Attempts, m.Count.Open = m.Pod.Attempt, true
	}
}

func (m *Mover) outdated() bool {
	return !m.Pod.IsFor(m.Claim) || m.Pod.Annotations[annotationSpec] != m.Digests.Spec ||
		m.Pod.Is(moverpod.Stuck) && !m.onLostNode() && m.Pod.Annotations[annotationSettings] != m.Digests.Settings
}

func (m *Mover) onLostNode() bool { return m.Pod.State.Cause.Reason == moverpod.ReasonNodeLost }

// stop keeps no failed pod that would keep its claim from being deleted.
func (m *Mover) stop(keepFailed bool) {
	if m.Current() {
		*m.Count = m.Count.Abandon()
	}
	keep := keepFailed && m.Pod.IsFor(m.Claim) && m.Pod.Status.Phase == corev1.PodFailed && m.Claim.DeletionTimestamp == nil
	m.Delete = m.Pod != nil && !keep
}
