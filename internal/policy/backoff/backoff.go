// Package backoff says how long to pause after a failure.
package backoff

import (
	"cmp"
	"time"
)

// The pauses where nothing else is set.
const (
	DefaultInitial = 10 * time.Second
	DefaultMax     = 6 * time.Minute
)

// Schedule is a pause that doubles up to a cap. A zero field has its default.
type Schedule struct {
	Initial, Max time.Duration
}

// Delay is the pause after so many failures in a row. The cap wins over a longer first pause.
func (s Schedule) Delay(failures int32) time.Duration {
	if failures <= 0 {
		return 0
	}
	delay, limit := cmp.Or(max(s.Initial, 0), DefaultInitial), cmp.Or(max(s.Max, 0), DefaultMax)
	for ; failures > 1; failures-- {
		if delay > limit/2 {
			return limit
		}
		delay *= 2
	}
	return min(delay, limit)
}
