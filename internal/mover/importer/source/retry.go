package source

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/policy/backoff"
)

// A run rides out about ten seconds of trouble, or waits as long as the server
// asks. Anything longer is for whoever started it to retry, and to report.
const (
	maxAttempts = 8
	// maxRetryAfter covers a quota that is counted in five minutes, as Hugging Face's is.
	maxRetryAfter = 6 * time.Minute
)

var pauses = backoff.Curve{Initial: 100 * time.Millisecond, Max: 3 * time.Second}

// transient is an error that the same request may not meet again.
type transient struct {
	error
	// after is how long the server asks to be left alone.
	after time.Duration
	// attempts, if set, stands in for maxAttempts.
	attempts int32
}

func (t transient) Unwrap() error { return t.error }

// Retry repeats attempt while it fails with a transient error of this package.
// Only attempts in a row that made no progress count towards giving up.
func (s *Source) Retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := int32(0); ; {
		progressed, err := attempt()
		var t transient
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.As(err, &t):
			return err
		case t.after > maxRetryAfter:
			return failure.New(failure.ReasonOf(err), "%v", err)
		case progressed && t.after == 0:
			s.onRetry(err)
			failures = 0
			continue
		}
		if progressed {
			failures = 0
		}
		if failures++; failures >= cmp.Or(t.attempts, maxAttempts) {
			return failure.New(failure.ReasonOf(err), "%v (tried %d times)", err, failures)
		}
		s.onRetry(err)
		pause := pauses.Delay(failures)
		select {
		case <-time.After(max(pause*3/4+rand.N(pause/2), t.after)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
