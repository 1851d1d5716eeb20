package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A site is a node that has, or is getting, a copy worth keeping.
type site struct {
	*node
	whole bool
	// writer is the one pod that may write here, and busy is set while any pod is left.
	writer *pod
	busy   bool
	// lingering is a pod that has been deleted and is still there.
	lingering *pod
}

type planner struct {
	*world
	plan
}

// decide does no I/O, and reads no status but the agents' reports.
func decide(w *world) plan {
	p := &planner{world: w, plan: plan{orders: map[string]datasetdir.Order{}, wanted: w.wanted(), pinned: pin(w)}}
	podsOn := map[string][]*pod{}
	for i := range w.pods {
		podsOn[w.pods[i].node] = append(podsOn[w.pods[i].node], &w.pods[i])
	}
	var sites []*site
	for i := range w.nodes {
		n := &w.nodes[i]
		if s := p.examine(n, podsOn[n.name]); s != nil {
			sites = append(sites, s)
		}
		delete(podsOn, n.name)
	}
	missing := p.choose(sites)
	p.place(podsOn[""], missing)
	delete(podsOn, "")
	for _, orphans := range podsOn { // Their nodes are gone.
		p.drop(orphans...)
	}
	slices.Sort(p.deletePods)
	p.launches = p.launches[:min(len(p.launches), max(0, maxPods-len(w.pods)))]
	if w.halted {
		p.launches = nil
	}
	return p.plan
}

// pin prefers what consumers can already read to the record, which a tenant can lose or edit.
func pin(w *world) content {
	var first content
	for i := range w.nodes {
		switch n := &w.nodes[i]; {
		case !n.is(v1alpha1.NodeCopyPublished):
		case n.order.State == datasetdir.Ready:
			return n.content()
		case first == content{} && n.order.State != datasetdir.Removing && n.copy.Source == w.source:
			first = n.content()
		}
	}
	return cmp.Or(w.pinned, first)
}

func (p *planner) order(n *node, order datasetdir.Order) {
	if n.order != order {
		p.orders[n.name] = order
	}
}

func (p *planner) discard(n *node) { p.order(n, datasetdir.Order{State: datasetdir.Removing}) }

func (p *planner) drop(pods ...*pod) {
	for _, pod := range pods {
		if pod != nil && !pod.deleting {
			p.deletePods = append(p.deletePods, pod.name)
		}
	}
}

func (p *planner) wait(reason, format string, args ...any) {
	p.waits = append(p.waits, attempts.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// past reports whether d has passed since a time, and else asks for a pass when it has.
func (p *planner) past(since time.Time, d time.Duration) bool {
	left := since.Add(d).Sub(p.now)
	p.again = reconcile.Sooner(p.again, left)
	return left <= 0
}

// examine settles what needs no comparison with other nodes.
func (p *planner) examine(n *node, pods []*pod) *site {
	writer, nodeFailed := p.elect(n, pods)
	s := &site{node: n, writer: writer, busy: len(pods) > 0}
	if i := slices.IndexFunc(pods, func(pod *pod) bool { return pod.deleting }); i >= 0 {
		s.lingering = pods[i]
	}
	state, published := n.order.State, n.is(v1alpha1.NodeCopyPublished)
	switch {
	case n.copy == nil && state == "" && (writer == nil || !writer.bound):
	case n.copy == nil && n.reported && (state == datasetdir.Ready || state == datasetdir.Removing):
		// It has been removed, or the disk was wiped.
		p.order(n, datasetdir.Order{})
	case n.is(v1alpha1.NodeCopyDamaged) && state != datasetdir.Removing:
		p.failures = append(p.failures, failure{node: n.name, Failure: attempts.Failure{Reason: reasonCopyDamaged, Message: n.copy.Problem}})
		p.discard(n)
	case nodeFailed, n.is(v1alpha1.NodeCopyRemoving), published && n.content() != p.plan.pinned:
		p.discard(n)
	case state == datasetdir.Removing && (!published || !n.inUse() || p.deleting):
	case published, n.copy == nil && state == datasetdir.Ready:
		// That includes a copy that a consumer reached just before its removal.
		p.drop(writer)
		s.whole, s.writer = true, nil
		return s
	default:
		return s
	}
	p.drop(writer)
	return nil
}

// elect leaves a node one pod, and notes the failures of others.
func (p *planner) elect(n *node, pods []*pod) (writer *pod, nodeFailed bool) {
	for _, pod := range pods {
		switch {
		case pod.deleting:
		case pod.outdated || p.halted:
			p.drop(pod)
		case pod.state.Phase == moverpod.Failed:
			p.drop(pod)
			reason := moverapi.Reason(pod.state.Cause.Reason)
			// It met another pod's lock, or a copy that no longer needs it.
			if reason == moverapi.ReasonTargetBusy && len(pods) > 1 || n.order.State == datasetdir.Removing || n.is(v1alpha1.NodeCopyPublished) || n.is(v1alpha1.NodeCopyFilled) {
				continue
			}
			nodeFailed = nodeFailed || reason == moverapi.ReasonNoSpace || reason == moverapi.ReasonTargetUnwritable
			p.failures = append(p.failures, failure{Failure: pod.state.Cause, node: n.name, pod: pod.name, attempt: pod.attempt})
		case writer == nil:
			writer = pod
		case writer.state.Phase == moverpod.Running && pod.state.Phase == moverpod.Running:
			// Only the lock knows which of them writes. The other fails in a moment.
		case pod.state.Phase > writer.state.Phase || pod.bound && !writer.bound:
			p.drop(writer)
			writer = pod
		default:
			p.drop(pod)
		}
	}
	return writer, nodeFailed
}

// stuck reports whether a copy may never be offered where it is.
func (p *planner) stuck(s *site) bool {
	switch {
	case s.refusal != "" && s.order.State != datasetdir.Ready:
		p.wait(reasonNodeNotLabelled, "%s", s.refusal)
		return true
	case s.whole:
		return false
	case p.unresponsive(s):
		p.plan.unresponsive = append(p.plan.unresponsive, s.name)
		return true
	case s.writer != nil && !s.writer.bound && s.writer.state.Phase == moverpod.Stuck && p.past(s.writer.since, unschedulableAfter):
		return true
	}
	// If every node is to have a copy, there is no other to seek.
	return s.fruitless >= maxFruitless && p.replicas != nil
}

func (p *planner) unresponsive(s *site) bool {
	switch w := s.writer; {
	case s.copy != nil && s.copy.Problem != "":
		p.wait(reasonAgentFailing, "the agent on %s cannot go on: %s", s.name, s.copy.Problem)
		return true
	case w == nil:
		return s.lingering != nil && s.up() && p.past(s.lingering.since, kubeletPatience)
	case !w.bound:
		return false
	case s.copy == nil && p.past(w.since, agentPatience):
		p.wait(reasonAgentFailing, "the agent on %s has not made the copy's directory; is stow-agent running there?", s.name)
		return true
	default:
		return w.state.Phase < moverpod.Running && w.state.Cause.Reason != moverpod.ReasonSecretMissing && s.up() && p.past(w.since, kubeletPatience)
	}
}

// better orders copies by how much would be lost with them.
func better(a, b *site) int {
	first := func(a, b bool) int {
		switch {
		case a == b:
			return 0
		case a:
			return -1
		}
		return 1
	}
	return cmp.Or(first(a.whole, b.whole), first(a.up(), b.up()), first(a.inUse(), b.inUse()),
		first(a.order.State == datasetdir.Ready, b.order.State == datasetdir.Ready), cmp.Compare(b.bytes(), a.bytes()))
}

// choose keeps the best copies and returns how many more are needed. A copy
// that does not count, being stuck or on a node that no longer matches, stays
// until another has taken its place.
func (p *planner) choose(sites []*site) (missing int) {
	slices.SortStableFunc(sites, better)
	missing, notWhole := p.plan.wanted, p.plan.wanted
	var spares []*site
	for _, s := range sites {
		lost := !s.up() && p.past(s.downSince, lostAfter)
		switch {
		case lost && s.whole && !p.deleting:
			// Whether it is surplus is decided if the node comes back.
		case lost, !s.selected && !s.whole:
			p.release(s)
		case !s.selected, p.stuck(s):
			spares = append(spares, s)
		case missing > 0:
			if missing--; s.whole {
				notWhole--
			}
			p.keep(s, true)
		case s.whole && s.inUse():
			p.keep(s, true)
		default:
			p.release(s)
		}
	}
	// A selector that matches nothing is more likely a slip than a wish for no copies.
	if p.replicas == nil && p.plan.wanted == 0 && !p.deleting {
		notWhole = len(spares)
	}
	unplaced := missing
	for _, s := range spares {
		switch {
		case s.whole && (notWhole > 0 || s.inUse()):
			notWhole--
			p.keep(s, false)
		case !s.whole && s.fruitless >= maxFruitless && s.bytes() > stateBytes && notWhole > 0:
			// The source may be at fault after all, so what was downloaded stays until another copy is whole.
			notWhole--
			p.keep(s, false)
		case !s.whole && unplaced > 0:
			unplaced--
			p.keep(s, false)
		default:
			p.release(s)
		}
	}
	return missing
}

func (p *planner) release(s *site) {
	p.drop(s.writer)
	p.discard(s.node)
}

func (p *planner) keep(s *site, counts bool) {
	if !s.up() {
		p.wait(reasonNodeNotReady, "node %s is not ready; its copy is made elsewhere after %s", s.name, lostAfter)
	}
	if s.whole {
		p.order(s.node, datasetdir.Order{State: datasetdir.Ready})
		p.made = p.made || s.order.State == datasetdir.Copying && s.refusal == ""
		if counts {
			p.whole++
		}
		if counts && s.up() {
			p.ready++
		}
		return
	}
	// A reservation grows only once the scheduler has found the room. One that
	// was lost with its Node is restored, and the retry then checks it.
	order := datasetdir.Order{State: datasetdir.Copying, ReservedBytes: s.order.ReservedBytes}
	if s.writer != nil && s.writer.bound || order.ReservedBytes == 0 && !p.halted {
		order.ReservedBytes = p.size
	}
	p.order(s.node, order)
	if w := s.writer; counts && (s.is(v1alpha1.NodeCopyFilled) || w != nil && w.bound && w.state.Cause.Reason != moverpod.ReasonSecretMissing) {
		p.working++
	}

	switch w := s.writer; {
	case s.is(v1alpha1.NodeCopyFilled):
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
	case w == nil && !s.busy && s.up() && s.copy != nil && s.copy.ReservedBytes > 0:
		// The copy's own promise covers what it lacks. One byte more has the
		// scheduler check that the node can still keep that promise.
		p.launches = append(p.launches, launch{node: s.name, need: max(1, p.size-s.copy.ReservedBytes)})
	case w == nil && !s.busy && s.up() && s.copy == nil:
		p.launches = append(p.launches, launch{node: s.name, need: p.size})
	}
}

// place keeps a few pods before the scheduler, which wakes them when room appears.
func (p *planner) place(unplaced []*pod, missing int) {
	room, told := min(missing, maxUnplaced), false
	for _, pod := range unplaced {
		switch {
		case pod.deleting:
		case room == 0 || pod.outdated || p.halted || pod.state.Ended(),
			pod.elsewhere && pod.state.Phase == moverpod.Stuck && !p.backingOff:
			p.drop(pod)
		default:
			if room--; pod.state.Phase == moverpod.Stuck && !told {
				p.wait(reasonTooFewNodes, "%d more need a matching node with room: %s", missing, pod.state.Cause.Message)
				told = true
			}
		}
	}
	for range room {
		p.launches = append(p.launches, launch{need: p.size})
	}
}
