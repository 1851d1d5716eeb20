// Package backoff says how long to pause after failures. It imports nothing of
// Kubernetes, whose types would take megabytes of every mover's memory.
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

// Curve is a pause that grows up to a cap. A zero field has its default.
//
// Unlike apimachinery's wait.Backoff it keeps no state: the failures are counted
// by the caller, often in a record that outlasts the process.
type Curve struct {
	Initial, Max time.Duration
	// Factor multiplies the pause at each failure. The default is 2.
	Factor int64
}

// Delay is the pause after so many failures in a row. The cap wins over a longer first pause.
func (b Curve) Delay(failures int32) time.Duration {
	if failures <= 0 {
		return 0
	}
	delay, limit := cmp.Or(max(b.Initial, 0), DefaultInitial), cmp.Or(max(b.Max, 0), DefaultMax)
	factor := time.Duration(max(b.Factor, 2))
	for ; failures > 1; failures-- {
		if delay > limit/factor {
			return limit
		}
		delay *= factor
	}
	return min(delay, limit)
}
