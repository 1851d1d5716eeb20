// Package reconcile is how every controller ends a pass over an object. The pass
// returns an Outcome; Summarize turns that into conditions, an event and a
// requeue; Report writes them.
package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// State is how far an object is from its spec. A greater one needs more attention.
type State int

// The states.
const (
	// StateReady means that what the spec asks for was observed.
	StateReady State = iota
	// StateWaiting means that something else has to happen first, and is expected to.
	StateWaiting
	// StateRetrying means that a step failed, and may succeed next time.
	StateRetrying
	// StateStalled means that a person has to change something.
	StateStalled
)

func (s State) String() string {
	return [...]string{"ready", "waiting", "retrying", "stalled"}[s]
}

// Outcome is the result of a pass. It is an error too, so that a step deep in
// the pass can return one; Of gets it back.
type Outcome struct {
	State State
	// Reason is a constant in CamelCase. It becomes a metric's label.
	Reason string
	// Message says why, with numbers and the fix. It must not change with the
	// clock alone, or every pass would write status.
	Message string
	// RequeueAfter asks for another pass. Without it, only a retry gets one, with backoff.
	RequeueAfter time.Duration
}

// Ready makes an outcome of StateReady.
func Ready(reason, format string, args ...any) Outcome {
	return Outcome{State: StateReady, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Waiting makes an outcome of StateWaiting.
func Waiting(reason, format string, args ...any) Outcome {
	return Outcome{State: StateWaiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Retrying makes an outcome of StateRetrying.
func Retrying(reason, format string, args ...any) Outcome {
	return Outcome{State: StateRetrying, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stalled makes an outcome of StateStalled.
func Stalled(reason, format string, args ...any) Outcome {
	return Outcome{State: StateStalled, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Of returns the Outcome that an error wraps. Any other error is to be retried.
func Of(err error) Outcome {
	if outcome, ok := errors.AsType[Outcome](err); ok {
		return outcome
	}
	return Retrying("RequestFailed", "%v", err)
}

func (o Outcome) Error() string { return o.Message }

// After asks for another pass within d. Zero asks for nothing.
func (o Outcome) After(d time.Duration) Outcome {
	o.RequeueAfter = Sooner(o.RequeueAfter, d)
	return o
}

// Sooner is the shorter of two delays, where zero means never.
func Sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}

// maxJoined bounds the messages that Worst joins.
const maxJoined = 5

// Worst joins the outcomes of independent steps. The first of the greatest state
// gives the reason, those that are not ready the message, and the soonest the requeue.
func Worst(first Outcome, more ...Outcome) Outcome {
	all := append([]Outcome{first}, more...)
	slices.SortStableFunc(all, func(a, b Outcome) int { return cmp.Compare(b.State, a.State) })
	worst, problems := all[0], 1
	for _, other := range all[1:] {
		worst = worst.After(other.RequeueAfter)
		if other.State == StateReady {
			continue
		}
		if problems++; problems <= maxJoined {
			worst.Message += "; " + other.Message
		}
	}
	if problems > maxJoined {
		worst.Message += fmt.Sprintf("; and %d more", problems-maxJoined)
	}
	return worst
}
