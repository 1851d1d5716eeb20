package dataset

import (
	"fmt"
	"slices"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A candidate is a node that has, or is getting, a copy worth keeping.
type candidate struct {
	*node
	whole bool
	// writer is the one pod that may write here, and busy is set while any pod is left.
	writer *pod
	busy   bool
	// lingering is a pod that has been deleted and is still there.
	lingering *pod
}

type planner struct {
	*facts
	plan
}

// decide does no I/O, and reads no status but the agents' reports.
func decide(f *facts) plan {
	p := &planner{facts: f, plan: plan{orders: map[string]datasetdir.Order{}, wanted: f.wanted(), pinned: pin(f)}}
	p.plan.tree = pinTree(f, p.plan.pinned)
	podsOn := map[string][]*pod{}
	for i := range f.pods {
		podsOn[f.pods[i].node] = append(podsOn[f.pods[i].node], &f.pods[i])
	}
	var candidates []*candidate
	taken := map[string]bool{}
	for i := range f.nodes {
		n := &f.nodes[i]
		if c := p.examine(n, podsOn[n.name]); c != nil {
			candidates, taken[n.name] = append(candidates, c), true
		}
		delete(podsOn, n.name)
	}
	missing := p.choose(candidates)
	p.place(podsOn[""], missing, taken)
	_, unused := f.lingering()
	p.again = reconcile.Sooner(p.again, unused)
	delete(podsOn, "")
	for _, orphans := range podsOn { // Their nodes are gone.
		p.drop(orphans...)
	}
	p.probe()
	p.serve()
	slices.Sort(p.deletePods)
	p.launches = p.launches[:min(len(p.launches), max(0, maxPods-len(f.pods)))]
	if f.halted {
		p.launches = nil
	}
	return p.plan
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
func (p *planner) examine(n *node, pods []*pod) *candidate {
	writer, nodeFailed := p.elect(n, pods)
	c := &candidate{node: n, writer: writer, busy: len(pods) > 0}
	if i := slices.IndexFunc(pods, func(pod *pod) bool { return pod.deleting }); i >= 0 {
		c.lingering = pods[i]
	}
	state, published := n.order.State, n.is(v1alpha1.NodeCopyPublished)
	switch {
	case n.copy == nil && state == "" && (writer == nil || !writer.bound):
	case n.copy == nil && n.reported && (state == datasetdir.Ready || state == datasetdir.Removing):
		// It has been removed, or the disk was wiped.
		p.order(n, datasetdir.Order{})
	case n.is(v1alpha1.NodeCopyDamaged) && n.damage() == "" && state != datasetdir.Removing:
		p.failures = append(p.failures, failure{node: n.name, Failure: attempts.Failure{Reason: moverpod.ReasonCopyDamaged, Message: n.copy.Problem}})
		p.discard(n)
	case nodeFailed, n.is(v1alpha1.NodeCopyRemoving), published && n.content() != p.plan.pinned:
		p.discard(n)
	case state == datasetdir.Removing && (!published || !n.inUse() || p.deleting):
	case p.flaw(n) != "":
		// It is made again in place, like any copy that is not whole.
		if state != datasetdir.Copying && n.refusal == "" {
			p.damaged = append(p.damaged, failure{node: n.name, Failure: attempts.Failure{Reason: moverpod.ReasonCopyDamaged, Message: p.flaw(n)}})
		}
		return c
	case published, n.copy == nil && state == datasetdir.Ready:
		// That includes a copy that a consumer reached just before its removal.
		p.drop(writer)
		c.whole, c.writer = true, nil
		return c
	default:
		return c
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

// place keeps a few pods before the scheduler, which wakes them when room appears.
// missing includes the copies that waiting pods ask for, and those come first.
func (p *planner) place(unplaced []*pod, missing int, taken map[string]bool) {
	wanted, told := slices.Clone(p.demand.targets), false
	for len(wanted) < min(missing, maxUnplaced) {
		wanted = append(wanted, launch{need: p.size})
	}
	// Once the nodes of an earlier version have proved to have no room, any node will do. One pod goes on trying them.
	if i := slices.IndexFunc(unplaced, func(pod *pod) bool {
		return pod.near && pod.current() && pod.state.Phase == moverpod.Stuck && p.past(pod.since, unschedulableAfter)
	}); i >= 0 && len(wanted) > 0 && !p.halted {
		unplaced = slices.Concat(unplaced[:i], unplaced[i+1:])
	} else {
		p.nearBases(wanted, taken)
	}
	for _, pod := range unplaced {
		stuck := pod.state.Phase == moverpod.Stuck
		// The nodes that fit change as others are taken, which is no reason to replace a pod that is about to get one.
		i := slices.IndexFunc(wanted, func(l launch) bool {
			return slices.Equal(l.hosts, pod.hosts) || !stuck && l.hosts != nil && pod.hosts != nil
		})
		switch {
		case pod.deleting:
		case i < 0 || pod.outdated || p.halted || pod.state.Ended(), pod.elsewhere && stuck && !p.backingOff:
			p.drop(pod)
		default:
			if wanted = slices.Delete(wanted, i, i+1); stuck && !told {
				p.wait(reasonTooFewNodes, "%d more need a matching node with room: %s", missing, pod.state.Cause.Message)
				told = true
			}
		}
	}
	p.launches = append(p.launches, wanted...)
}
