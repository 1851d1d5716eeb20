package attempts

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/retry"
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
	Backoff retry.Backoff
	// Limit counts retries. Nil is no limit, and so is a Deadline of zero.
	Limit    *int32
	Deadline time.Duration
}

// PolicyOf joins an object's own settings and the Profile's pauses.
func PolicyOf(own v1alpha1.Retry, profile v1alpha1.Backoff) Policy {
	return Policy{
		Backoff: retry.Backoff{
			Initial: cmp.Or(own.InitialBackoff, profile.InitialBackoff).Duration,
			Max:     cmp.Or(own.MaxBackoff, profile.MaxBackoff).Duration,
		},
		Limit: own.Limit, Deadline: cmp.Or(own.Deadline, &metav1.Duration{}).Duration,
	}
}

// Plan is what a record allows.
type Plan struct {
	// GiveUp has a reason once the limit or the deadline has passed. A running attempt must then stop.
	GiveUp Failure
	// RetryAt is the end of the backoff, and zero if an attempt may run now.
	RetryAt time.Time
	// UntilDeadline is when to look again at the latest, or zero.
	UntilDeadline time.Duration
	// RejectVersion is for the next attempt's moverapi.ImportSpec.
	RejectVersion string
}

// Plan decides. Its messages do not change with the clock.
func (r Record) Plan(policy Policy, now time.Time) Plan {
	var plan Plan
	if r.Done {
		return plan
	}
	last := ""
	if r.Failures > 0 {
		last = fmt.Sprintf("; the last failure was %s: %s", r.Last.Reason, r.Last.Message)
	}
	if policy.Limit != nil && r.Failures > *policy.Limit {
		return Plan{GiveUp: Failure{Reason: ReasonLimitReached, Message: fmt.Sprintf(
			"gave up at failure %d, as retry.limit is %d; edit the spec to try again%s", r.Failures, *policy.Limit, last)}}
	}
	if policy.Deadline > 0 {
		if plan.UntilDeadline = r.Since.Time().Add(policy.Deadline).Sub(now); plan.UntilDeadline <= 0 {
			return Plan{GiveUp: Failure{Reason: ReasonDeadlineExceeded, Message: fmt.Sprintf(
				"gave up, as retry.deadline is %s; edit the spec to try again%s", policy.Deadline, last)}}
		}
	}

	due := r.FailedAt.Time().Add(policy.Backoff.Delay(r.Failures))
	if end := r.Mismatch.At.Time().Add(MismatchPause); r.Mismatch.Repeated && now.Before(end) {
		// A source with no versions can be checked only by downloading it.
		if plan.RejectVersion = r.Mismatch.SourceVersion; plan.RejectVersion == "" && end.After(due) {
			due = end
		}
	}
	if !r.Open && r.Failures > 0 && now.Before(due) {
		plan.RetryAt = due
	}
	return plan
}
