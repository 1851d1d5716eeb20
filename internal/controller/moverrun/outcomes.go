package moverrun

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/record"
)

// The reasons that more than one controller gives.
const (
	ReasonStarting         = "Starting"
	ReasonFinishing        = "Finishing"
	ReasonClaimInUse       = "ClaimInUse"
	ReasonSourceNotAllowed = "SourceNotAllowed"
)

// UntilCured is the delay of a fault whose end a watch will tell of. It only keeps the pass from counting as an error.
const UntilCured = 10 * time.Minute

// Starting is the outcome while a mover is on its way, with no known obstacle.
func Starting(format string, args ...any) reconcile.Outcome {
	return reconcile.Waiting(ReasonStarting, format, args...)
}

// OutcomeOf is that of a pass which ended in an error. An admission webhook may have quoted a mover's signed link in it.
func OutcomeOf(err error) reconcile.Outcome {
	outcome := reconcile.Of(err)
	outcome.Message = moverpod.Redact(outcome.Message)
	return outcome
}

// UnknownVersion is the outcome of an owner with a record that another release wrote.
func UnknownVersion(err error) reconcile.Outcome {
	return reconcile.Stalled(record.ReasonUnknownVersion, "%v", err)
}

// InvalidSpec is the outcome of a spec with faults that the schema cannot find.
func InvalidSpec(err error) reconcile.Outcome {
	return reconcile.Stalled(string(moverapi.ReasonInvalidSpec), "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
}

// UnfitClaim says why no mover of that kind of owner can use the named claim, which may be nil.
func UnfitClaim(kind, name string, claim *corev1.PersistentVolumeClaim, writes bool) (reconcile.Outcome, bool) {
	switch {
	case claim == nil:
		return reconcile.Waiting("ClaimNotFound", "claim %s does not exist; the %s starts once it does", name, kind), true
	case claim.DeletionTimestamp != nil:
		return reconcile.Waiting("ClaimDeleting", "claim %s is being deleted; the %s goes on once there is a new one", name, kind), true
	case writes && !claims.Writable(claim):
		return reconcile.Stalled("ClaimNotWritable", "claim %s is read-only, or belongs to a Dataset; use another target", name), true
	}
	return reconcile.Outcome{}, false
}

func (m *Mover) starting() reconcile.Outcome {
	return Starting("attempt %d: pod %s is starting", m.Count.Begin().Attempts, m.PodName)
}

func (m *Mover) podOutcome() reconcile.Outcome {
	switch state := m.Pod.State; {
	case state.Phase == moverpod.Starting:
		return m.starting()
	case state.Ended():
		return reconcile.Waiting(ReasonFinishing, "pod %s has ended, and its peer has yet to", m.PodName).After(2 * time.Second)
	case state.Cause.Reason == moverpod.ReasonUnschedulable:
		return reconcile.Retrying(state.Cause.Reason, "%s", state.Cause.Message).After(steerAgain)
	case state.Phase == moverpod.Stuck:
		return reconcile.Retrying(state.Cause.Reason, "%s", state.Cause.Message).After(UntilCured)
	}
	return reconcile.Outcome{}
}
