// Package cyclestate keeps a scheduler plugin's state in a scheduling cycle.
package cyclestate

import fwk "k8s.io/kube-scheduler/framework"

// A Key is one of every cycle, with the type of what is under it.
type Key[T fwk.StateData] fwk.StateKey

// Write stores the state in the cycle.
func (k Key[T]) Write(cycle fwk.CycleState, state T) { cycle.Write(fwk.StateKey(k), state) }

// Read returns the cycle's state, or the zero T if it has none.
func (k Key[T]) Read(cycle fwk.CycleState) T {
	data, _ := cycle.Read(fwk.StateKey(k)) // A missing state is the zero that callers look for.
	state, _ := data.(T)
	return state
}
