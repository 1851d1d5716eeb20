package cyclestate

import (
	"math/rand/v2"
	"sync"
	"testing"

	fwk "k8s.io/kube-scheduler/framework"
)

type number struct{ value int }

func (n *number) Clone() fwk.StateData { return &number{n.value} }

type mapCycle struct {
	fwk.CycleState
	data sync.Map
}

func (c *mapCycle) Write(key fwk.StateKey, state fwk.StateData) { c.data.Store(key, state) }

func (c *mapCycle) Read(key fwk.StateKey) (fwk.StateData, error) {
	if state, ok := c.data.Load(key); ok {
		return state.(fwk.StateData), nil
	}
	return nil, fwk.ErrNotFound
}

// Earlier cycles are still binding, and preemption works on clones, while a new cycle runs.
func TestSlotReadsWhatEachCycleHolds(t *testing.T) {
	random, slot := rand.New(rand.NewPCG(1, 0)), Slot[*number]{Key: "key"}
	cycles, want := make([]*mapCycle, 4), make([]*number, 4)
	for i := range cycles {
		cycles[i] = &mapCycle{}
	}
	for step := range 500 {
		switch i, from := random.IntN(len(cycles)), want[random.IntN(len(cycles))]; {
		case step%3 == 0:
			want[i] = &number{step}
			slot.Write(cycles[i], want[i])
		case step%3 == 1 && from != nil:
			cycles[i], want[i] = &mapCycle{}, from.Clone().(*number)
			cycles[i].Write(slot.Key, want[i])
		default:
			cycles[i], want[i] = &mapCycle{}, nil
		}
		for i, cycle := range cycles {
			if got := slot.Read(cycle); got != want[i] {
				t.Fatalf("step %d: cycle %d gave %v, want %v", step, i, got, want[i])
			}
		}
	}
}
