package dataset

import (
	"cmp"
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// stuck reports whether a copy may never be offered where it is.
func (p *planner) stuck(c *candidate) bool {
	switch {
	case c.refusal != "" && c.order.State != datasetdir.Ready:
		p.wait(reasonNodeNotLabelled, "%s", c.refusal)
		return true
	case c.whole:
		return false
	case p.unresponsive(c):
		p.plan.unresponsive = append(p.plan.unresponsive, c.name)
		return true
	case c.writer != nil && !c.writer.bound && c.writer.state.Phase == moverpod.Stuck && p.past(c.writer.since, unschedulableAfter):
		return true
	}
	// If every node is to have a copy, there is no other to seek.
	return c.fruitless >= maxFruitless && p.replicas != nil
}

func (p *planner) unresponsive(c *candidate) bool {
	switch w := c.writer; {
	case c.copy != nil && c.copy.Problem != "":
		p.wait(reasonAgentFailing, "the agent on %s cannot go on: %s", c.name, c.copy.Problem)
		return true
	case w == nil:
		return c.lingering != nil && c.up() && p.past(c.lingering.since, kubeletPatience)
	case !w.bound:
		return false
	case c.copy == nil && p.past(w.since, agentPatience):
		p.wait(reasonAgentFailing, "the agent on %s has not made the copy's directory; is stow-agent running there?", c.name)
		return true
	default:
		return w.state.Phase < moverpod.Running && w.state.Cause.Reason != moverpod.ReasonSecretMissing && c.up() && p.past(w.since, kubeletPatience)
	}
}

// first compares so that true comes first.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// better orders copies by how much would be lost with them.
func better(a, b *candidate) int {
	return cmp.Or(first(a.needed && a.up(), b.needed && b.up()), first(a.whole, b.whole), first(a.up(), b.up()), first(a.inUse(), b.inUse()),
		first(a.order.State == datasetdir.Ready, b.order.State == datasetdir.Ready), b.lastNeeded.Compare(a.lastNeeded), cmp.Compare(b.bytes(), a.bytes()))
}

// choose keeps the best copies and returns how many more are needed. A copy
// that does not count, being stuck, on a node that no longer matches or on one
// where no waiting pod fits, stays until another has taken its place.
func (p *planner) choose(candidates []*candidate) (missing int) {
	slices.SortStableFunc(candidates, better)
	missing, notWhole := p.plan.wanted-p.demand.more, p.plan.wanted
	var spares []*candidate
	for _, c := range candidates {
		lost := !c.up() && p.past(c.downSince, lostAfter)
		switch {
		case lost && c.whole && !p.deleting:
			// Whether it is surplus is decided if the node comes back.
		case lost, !c.selected && !c.whole:
			p.release(c)
		case c.selected && c.cordoned && !p.deleting && p.most() > 0:
			// The same goes for this one, so that the end of a cordon costs no transfer.
			p.keep(c, false)
		case !c.selected, p.stuck(c):
			spares = append(spares, c)
		case missing > 0:
			if missing--; c.whole {
				notWhole--
			}
			p.keep(c, true)
		case c.whole && c.inUse():
			p.keep(c, notWhole == 0)
		case c.whole, p.flaw(c.node) != "":
			spares = append(spares, c)
		default:
			p.release(c)
		}
	}
	missing += p.demand.more
	// A selector that matches nothing is more likely a slip than a wish for no copies.
	if p.replicas == nil && p.plan.wanted == 0 && !p.deleting {
		notWhole = len(spares)
	}
	unplaced := missing
	for _, c := range spares {
		switch {
		case c.whole && (notWhole > 0 || c.inUse()):
			notWhole--
			p.keep(c, false)
		case p.flaw(c.node) != "" && !p.deleting && (notWhole > 0 || c.inUse()):
			// Its good files may be the last anywhere, and only a repair gives its pods the right ones.
			p.keep(c, false)
		case !c.whole && c.fruitless >= maxFruitless && c.bytes() > stateBytes && notWhole > 0:
			// The source may be at fault after all, so what was downloaded stays until another copy is whole.
			notWhole--
			p.keep(c, false)
		case !c.whole && unplaced > 0:
			unplaced--
			p.keep(c, false)
		default:
			p.release(c)
		}
	}
	return missing
}

func (p *planner) release(c *candidate) {
	p.drop(c.writer)
	p.discard(c.node)
}

func (p *planner) keep(c *candidate, counts bool) {
	if !c.up() && !c.cordoned {
		p.wait(reasonNodeNotReady, "node %s is not ready; its copy is made elsewhere after %s", c.name, lostAfter)
	}
	if c.whole {
		p.order(c.node, datasetdir.Order{State: datasetdir.Ready, Expect: p.expect()})
		p.made = p.made || c.order.State == datasetdir.Copying && c.refusal == ""
		if counts {
			p.whole++
		}
		if counts && c.up() {
			p.ready++
		}
		return
	}
	if flaw := p.flaw(c.node); flaw != "" {
		p.wait(reasonRepairing, "the copy on %s is damaged: %s", c.name, flaw)
	}
	if !counts && c.readDamaged() {
		p.repairs++
	}
	// A reservation grows only once the scheduler has found the room. One that
	// was lost with its Node is restored, and the retry then checks it.
	order := datasetdir.Order{State: datasetdir.Copying, ReservedBytes: c.order.ReservedBytes, Bases: c.bases, Expect: p.expect()}
	if c.writer != nil && c.writer.bound || order.ReservedBytes == 0 && !p.halted {
		order.ReservedBytes = p.room(c.node)
	}
	p.order(c.node, order)
	if w := c.writer; counts && (c.is(v1alpha1.NodeCopyFilled) || w != nil && w.bound && w.state.Cause.Reason != moverpod.ReasonSecretMissing) {
		p.working++
	}

	switch w := c.writer; {
	case c.is(v1alpha1.NodeCopyFilled):
		// The agent publishes once no pod has the claim.
		if w != nil && w.state.Phase != moverpod.Running {
			p.drop(w)
		}
	case w != nil && w.state.Phase == moverpod.Succeeded && p.past(w.since, agentPatience):
		// What it wrote has vanished.
		p.drop(w)
	case w != nil && w.state.Phase == moverpod.Stuck:
		// Kubelet's first mounts fail as a rule: the agent makes the directory only once the pod is placed.
		if w.state.Cause.Reason != moverpod.ReasonMountFailed || p.past(w.since, agentPatience) {
			p.waits = append(p.waits, w.state.Cause)
		}
	case c.cordoned && !c.readDamaged():
	case w == nil && !c.busy && c.up() && c.copy != nil && c.copy.ReservedBytes > 0:
		// The copy's own promise covers what it lacks. One byte more has the
		// scheduler check that the node can still keep that promise.
		p.launches = append(p.launches, launch{node: c.name, need: max(1, p.room(c.node)-c.copy.ReservedBytes)})
	case w == nil && !c.busy && c.up() && c.copy == nil:
		p.launches = append(p.launches, launch{node: c.name, need: p.room(c.node)})
	}
}
