package dataset

import (
	"maps"
	"slices"

	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A failure may be the source's or the node's, and seldom says which. This file
// keeps one node's failures from holding up the others.

const (
	// maxFruitless is how many attempts in a row may gain nothing before another node is sought.
	maxFruitless = 3
	// stateBytes is more than a mover's own state takes, so what exceeds it was downloaded.
	stateBytes = 1 << 20
)

// A setback counts a node's failures since its copy last grew.
type setback struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes,omitempty"`
	// Pod is the last that failed, as a failure may be seen twice.
	Pod string `json:"pod"`
}

// mayBeLocal reports whether another node might not meet a failure.
func mayBeLocal(reason string) bool {
	return slices.Contains([]string{
		string(moverapi.ReasonNetwork), string(moverapi.ReasonUnauthorized), string(moverapi.ReasonTargetBusy), string(moverapi.ReasonTargetNotEmpty),
		string(moverapi.ReasonInterrupted), string(moverapi.ReasonInternal), moverpod.ReasonOOMKilled, moverpod.ReasonEvicted, moverpod.ReasonPodFailed,
	}, reason)
}

func (m *memory) fruitless(n *node) int {
	if s := m.Setbacks[n.name]; n.bytes() <= s.Bytes+stateBytes {
		return s.Count
	}
	return 0
}

// noteNodes remembers which nodes have failed, until they have a copy.
func (m *memory) noteNodes(w *world, next *plan) {
	for _, name := range next.unresponsive {
		m.avoid(name)
	}
	setbacks := map[string]setback{}
	for _, f := range next.failures {
		m.avoid(f.node)
	}
	for i := range w.nodes {
		n := &w.nodes[i]
		switch next.orderFor(n).State {
		case datasetdir.Ready:
			m.Avoid = slices.DeleteFunc(m.Avoid, func(name string) bool { return name == n.name })
		case datasetdir.Copying:
			s := m.Setbacks[n.name]
			for _, f := range next.failures {
				if f.node == n.name && f.pod != s.Pod && mayBeLocal(f.Reason) {
					s = setback{Count: min(m.fruitless(n), maxFruitless) + 1, Bytes: n.bytes(), Pod: f.pod}
				}
			}
			setbacks[n.name] = s
		}
	}
	maps.DeleteFunc(setbacks, func(name string, s setback) bool { return s.Count == 0 || !slices.Contains(m.Avoid, name) })
	m.Setbacks = setbacks
}

// unaffected returns the launches that need not wait for the backoff: those away
// from the nodes that have failed, while these are too few to blame the source.
func (m *memory) unaffected(w *world, next *plan) (launches []launch) {
	if failed := len(m.Avoid); failed == 0 || failed >= maxAvoided || failed > max(1, next.whole) {
		return nil
	}
	vacant := 0
	for i := range w.nodes {
		if n := &w.nodes[i]; n.eligible && n.up() && next.orderFor(n).State == "" && !slices.Contains(m.Avoid, n.name) {
			vacant++
		}
	}
	for _, l := range next.launches {
		switch {
		case l.node == "" && vacant > 0:
			vacant--
			launches = append(launches, launch{need: l.need, elsewhere: true})
		case l.node != "" && !slices.Contains(m.Avoid, l.node):
			launches = append(launches, l)
		}
	}
	return launches
}
