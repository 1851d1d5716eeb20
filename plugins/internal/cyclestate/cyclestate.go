// Package cyclestate keeps a scheduler plugin's state in a scheduling cycle.
package cyclestate

import (
	"sync/atomic"

	fwk "k8s.io/kube-scheduler/framework"
)

// A Slot is one key of every cycle, which nothing else may write. A plugin reads
// its state for each of hundreds of nodes, so the slot remembers the last write
// and spares those reads the cycle's own map.
type Slot[T fwk.StateData] struct {
	Key  fwk.StateKey
	last atomic.Pointer[written[T]]
}

type written[T any] struct {
	cycle fwk.CycleState
	state T
}

// Write stores the state in the cycle.
func (s *Slot[T]) Write(cycle fwk.CycleState, state T) {
	cycle.Write(s.Key, state)
	s.last.Store(&written[T]{cycle, state})
}

// Read returns the cycle's state, or the zero T if it has none.
func (s *Slot[T]) Read(cycle fwk.CycleState) T {
	if last := s.last.Load(); last != nil && last.cycle == cycle {
		return last.state
	}
	data, _ := cycle.Read(s.Key) // A missing state is the zero that callers look for.
	state, _ := data.(T)
	return state
}
