package demand

import (
	"time"

	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// Level is how much demand there is.
type Level int

// The levels.
const (
	// Unknown means that it cannot be read, or that the expression fails.
	Unknown Level = iota
	// Unread means that the manager has only begun to read it.
	Unread
	// None means that nobody asks.
	None
	// Some means that at least one object asks.
	Some
)

// Next wants a sidecar as soon as anyone asks, and until nobody has for removeAfter.
func Next(w sidecarapi.Want, level Level, removeAfter time.Duration, now time.Time) sidecarapi.Want {
	switch {
	case level == Some:
		return sidecarapi.Want{Wanted: true}
	case level == Unknown || !w.Wanted:
		// Time in which someone may have asked does not count as idle.
		return sidecarapi.Want{Wanted: w.Wanted}
	case level == Unread:
		// A manager that restarts often must still get to the end of the wait.
		return w
	}
	if w.IdleSince.IsZero() || w.IdleSince.After(now) {
		w.IdleSince = now.UTC()
	}
	if now.Sub(w.IdleSince) >= removeAfter {
		return sidecarapi.Want{}
	}
	return w
}
