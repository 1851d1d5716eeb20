package dataset

import (
	"maps"
	"slices"

	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A failure may be the source's or the node's, and seldom says which. This file
// keeps one node's failures from delaying the others.

const (
	// maxFruitless is how many attempts in a row may gain nothing before another node is sought.
	maxFruitless = 3
	// stateBytes is more than a mover's own state takes, so what exceeds it was downloaded.
	stateBytes = 1 << 20
)

// mayBeLocal reports whether another node might not meet a failure.
func mayBeLocal(reason string) bool {
	return slices.Contains([]string{
		string(moverapi.ReasonNetwork), string(moverapi.ReasonUnauthorized), string(moverapi.ReasonTargetBusy), string(moverapi.ReasonTargetNotEmpty),
		string(moverapi.ReasonInterrupted), string(moverapi.ReasonInternal), moverpod.ReasonOOMKilled, moverpod.ReasonEvicted, moverpod.ReasonPodFailed,
	}, reason)
}

func (r *record) fruitless(n *node) int {
	if s := r.Failures[n.name]; n.bytes() <= s.Bytes+stateBytes {
		return s.Count
	}
	return 0
}

// runsFruitlessly reports whether movers run, and none has gained anything since its node last failed.
func (r *record) runsFruitlessly(f *facts) (running bool) {
	for i := range f.nodes {
		n := &f.nodes[i]
		if slices.ContainsFunc(f.pods, func(p pod) bool { return p.node == n.name && p.state.Phase == moverpod.Running }) {
			if running = true; n.bytes() > r.Failures[n.name].Bytes+stateBytes {
				return false
			}
		}
	}
	return running
}

// noteNodes remembers which nodes have failed, until they have a copy.
func (r *record) noteNodes(f *facts, next *plan) {
	for _, name := range next.unresponsive {
		r.avoid(name)
	}
	counts := map[string]datasetrecord.NodeFailures{}
	for _, failed := range next.failures {
		r.avoid(failed.node)
	}
	for i := range f.nodes {
		n := &f.nodes[i]
		switch next.orderFor(n).State {
		case datasetdir.Ready:
			r.Avoid = slices.DeleteFunc(r.Avoid, func(name string) bool { return name == n.name })
		case datasetdir.Copying:
			s := r.Failures[n.name]
			for _, failed := range next.failures {
				if failed.node == n.name && failed.pod != s.Pod && mayBeLocal(failed.Reason) {
					s = datasetrecord.NodeFailures{Count: min(r.fruitless(n), maxFruitless) + 1, Bytes: n.bytes(), Pod: failed.pod}
				}
			}
			counts[n.name] = s
		}
	}
	maps.DeleteFunc(counts, func(name string, s datasetrecord.NodeFailures) bool {
		return s.Count == 0 || !slices.Contains(r.Avoid, name)
	})
	r.Failures = counts
}

// unaffected returns the launches that need not wait for the backoff: those away
// from the nodes that have failed, while these are too few to blame the source.
func (r *record) unaffected(f *facts, next *plan) (launches []launch) {
	if failed := len(r.Avoid); failed == 0 || failed >= datasetrecord.MaxAvoided || failed > max(1, next.whole) {
		return nil
	}
	vacant := 0
	for i := range f.nodes {
		if n := &f.nodes[i]; n.eligible && n.up() && next.orderFor(n).State == "" && !slices.Contains(r.Avoid, n.name) {
			vacant++
		}
	}
	for _, l := range next.launches {
		switch {
		case l.node == "" && (vacant > 0 || l.hosts != nil):
			vacant--
			l.elsewhere = true
			launches = append(launches, l)
		case l.node != "" && !slices.Contains(r.Avoid, l.node):
			launches = append(launches, l)
		}
	}
	return launches
}
