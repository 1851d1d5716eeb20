package moverrun

import (
	"fmt"
	"time"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

// healthySpell is how long an endless mover must last for earlier failures to be
// forgotten. It is well past the time that one takes to give up.
const healthySpell = 10 * time.Minute

// Attempts counts the failures of one piece of work, and says when to try again. It does no I/O.
type Attempts struct {
	// Count points into the owner's record, which the methods change.
	Count  *attempts.Count
	Policy retry.Policy
	Now    time.Time
	// Side names the mover, if its owner has several.
	Side string
	// Endless is set for a mover that is meant to run for ever. Its limit and its
	// deadline are about one outage, and not about its whole life.
	Endless bool

	// Failure is one that this pass has found and stored.
	Failure attempts.Failure
	// RetryAt is set if this pass waits for the backoff to end.
	RetryAt time.Time

	unstored attempts.Failure
}

// Plan is what the policy allows now.
func (a *Attempts) Plan() retry.Plan {
	policy := a.Policy
	if a.Endless && (a.Count.Open || a.Count.Failures == 0) {
		policy.Deadline = 0
	}
	return policy.Plan(*a.Count, a.Now)
}

// Fail counts the failure of the open attempt, whose mover ran for so long.
func (a *Attempts) Fail(cause attempts.Failure, ran time.Duration) {
	if a.Endless && a.Count.Open && (ran >= healthySpell || a.Count.Failures == 0) {
		*a.Count = a.Count.Restart(a.Now)
		a.Count.Open = true
	}
	*a.Count, a.unstored = a.Count.Fail(cause, a.Now), cause.Clipped()
}

// GivenUp reports whether the limit or the deadline has passed.
func (a *Attempts) GivenUp() (reconcile.Outcome, bool) {
	why := a.Plan().GiveUp
	if a.Side != "" {
		why.Message = fmt.Sprintf("the %s %s", a.Side, why.Message)
	}
	return reconcile.Stalled(why.Reason, "%s", why.Message), why.Reason != ""
}

// BackOff reports whether the next attempt has to wait, and sets RetryAt.
func (a *Attempts) BackOff() (reconcile.Outcome, bool) {
	plan := a.Plan()
	if a.RetryAt = plan.RetryAt; a.RetryAt.IsZero() {
		return reconcile.Outcome{}, false
	}
	outcome, mismatch := a.failed(a.Count.Last), a.Count.Mismatch
	if end := mismatch.At.Time().Add(retry.MismatchPause); mismatch.Repeated && (plan.RejectVersion != "" || !a.RetryAt.Before(end)) {
		outcome.Message += fmt.Sprintf("; the source gave %s twice, so it is not downloaded again before %s unless it or the spec changes",
			mismatch.Digest, end.Format(time.RFC3339))
	}
	return outcome.After(a.RetryAt.Sub(a.Now)), true
}

// AwaitingSecret is the outcome while a mover that was refused again waits out the backoff.
func (a *Attempts) AwaitingSecret() reconcile.Outcome {
	last := a.Count.Last
	return reconcile.Retrying(moverpod.KnownReason(last.Reason), "%s; the next attempt starts when the Secret changes, or after the backoff",
		moverpod.Redact(last.Message)).After(UntilCured)
}

// failed trusts neither the reason nor the message, as a tenant can edit the record.
func (a *Attempts) failed(f attempts.Failure) reconcile.Outcome {
	attempt := fmt.Sprintf("attempt %d", a.Count.Attempts)
	if a.Side != "" {
		attempt += " of the " + a.Side
	}
	return reconcile.Retrying(moverpod.KnownReason(f.Reason), "%s failed: %s", attempt, moverpod.Redact(f.Message))
}
