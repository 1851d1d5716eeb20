// Package retry decides when to try again after a failure, and when to give up.
package retry

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// MismatchPause is how long an object that gave the same wrong digest twice is
// not downloaded again, unless it changes.
const MismatchPause = 6 * time.Hour

// The reasons for giving up.
const (
	ReasonLimitReached     = "RetryLimitReached"
	ReasonDeadlineExceeded = "DeadlineExceeded"
)

// Policy is an object's spec.retry, with the Profile's defaults.
type Policy struct {
	Backoff backoff.Curve
	// Limit counts retries. Nil is no limit, and so is a Deadline of zero.
	Limit    *int32
	Deadline time.Duration
}

// PolicyOf joins an object's own settings and the Profile's pauses.
func PolicyOf(own v1alpha1.Retry, profile v1alpha1.Backoff) Policy {
	return Policy{
		Backoff: backoff.Curve{
			Initial: cmp.Or(own.InitialBackoff, profile.InitialBackoff).Duration,
			Max:     cmp.Or(own.MaxBackoff, profile.MaxBackoff).Duration,
		},
		Limit: own.Limit, Deadline: cmp.Or(own.Deadline, &metav1.Duration{}).Duration,
	}
}

// Plan is what a policy allows.
type Plan struct {
	// GiveUp has a reason once the limit or the deadline has passed. A running attempt must then stop.
	GiveUp attempts.Failure
	// RetryAt is the end of the backoff, and zero if an attempt may run now.
	RetryAt time.Time
	// UntilDeadline is when to look again at the latest, or zero.
	UntilDeadline time.Duration
	// RejectVersion is for the next attempt's moverapi.ImportSpec.
	RejectVersion string
	// AwaitCredentials is too, if its source has a Secret.
	AwaitCredentials time.Duration
}

// Plan decides what may follow the attempts so far. Its messages do not change with the clock.
func (p Policy) Plan(c attempts.Count, now time.Time) Plan {
	var plan Plan
	if c.Done {
		return plan
	}
	last := ""
	if c.Failures > 0 {
		last = fmt.Sprintf("; the last failure was %s: %s", c.Last.Reason, c.Last.Message)
	}
	if p.Limit != nil && c.Failures > *p.Limit {
		return Plan{GiveUp: attempts.Failure{Reason: ReasonLimitReached, Message: fmt.Sprintf(
			"gave up at failure %d, as retry.limit is %d; edit the spec to try again%s", c.Failures, *p.Limit, last)}}
	}
	if p.Deadline > 0 {
		if plan.UntilDeadline = c.Since.Time().Add(p.Deadline).Sub(now); plan.UntilDeadline <= 0 {
			return Plan{GiveUp: attempts.Failure{Reason: ReasonDeadlineExceeded, Message: fmt.Sprintf(
				"gave up, as retry.deadline is %s; edit the spec to try again%s", p.Deadline, last)}}
		}
	}

	due := c.FailedAt.Time().Add(p.Backoff.Delay(c.Failures))
	if end := c.Mismatch.At.Time().Add(MismatchPause); c.Mismatch.Repeated && now.Before(end) {
		// A source with no versions can be checked only by downloading it.
		if plan.RejectVersion = c.Mismatch.SourceVersion; plan.RejectVersion == "" && end.After(due) {
			due = end
		}
	}
	if !c.Open && c.Failures > 0 && now.Before(due) {
		plan.RetryAt = due
	}
	plan.AwaitCredentials = p.awaitCredentials(c)
	return plan
}

// secretDelay is about how long kubelet takes to update a mounted Secret. A shorter pause is over first.
const secretDelay = time.Minute

// awaitCredentials is how much of the backoff after another refusal the mover is to wait out
// itself. The manager may not read a Secret, but the mover sees it change, and then ends the
// pause. While it stays the same, the source is asked no more often than otherwise.
func (p Policy) awaitCredentials(c attempts.Count) time.Duration {
	pause := p.Backoff.Delay(c.Failures + 1)
	if pause <= secretDelay || !moverapi.Reason(c.Last.Reason).MayBeCredentials() || p.Limit != nil && c.Failures >= *p.Limit {
		return 0
	}
	// The rest keeps a Secret that changes all the time from doing away with the pause.
	return pause - backoff.DefaultInitial
}
