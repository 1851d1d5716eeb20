package source

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/policy/retry"
)

// A run rides out about ten seconds of trouble. Anything longer is for whoever
// started it to retry, and to report.
const (
	maxAttempts   = 8
	maxRetryAfter = 30 * time.Second
)

var backoff = retry.Backoff{Initial: 100 * time.Millisecond, Max: 3 * time.Second}

// transient is an error that the same request may not meet again.
type transient struct {
	error
	after time.Duration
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
		case progressed:
			s.onRetry(err)
			failures = 0
			continue
		}
		if failures++; failures == maxAttempts {
			return failure.New(failure.ReasonOf(err), "%v (tried %d times)", err, maxAttempts)
		}
		s.onRetry(err)
		pause := backoff.Delay(failures)
		select {
		case <-time.After(max(pause*3/4+rand.N(pause/2), t.after)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
