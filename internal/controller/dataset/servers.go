package dataset

import (
	"cmp"
	"slices"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// A server is a pod that offers a published copy to movers. Servers run only while movers do.

const (
	// serverPatience is how long a server may take to start, and serverPause how long its node is then passed over.
	serverPatience = time.Minute
	serverPause    = time.Minute
	// minServers lets movers go round a file that has rotted since its copy was last checked.
	minServers = 2
)

// A service is a copy that is to have a server.
type service struct {
	node string
	// base is the UID of the Dataset whose copy it is, unless that is this one.
	base string
}

// serve keeps a server in each zone that has movers and a good copy, and minServers
// in all. Before there is such a copy, it serves an earlier version to movers whose node lacks it.
func (p *planner) serve() {
	byName, lists := p.nodesByName(), map[string]int{}
	good := func(n *node) bool {
		// While no tree is pinned, a copy's copies would outvote one that may be the right one.
		return n.is(v1alpha1.NodeCopyPublished) && n.copy.List != "" && n.copy.Tree == p.plan.tree && p.orderFor(n).State == datasetdir.Ready
	}
	for i := range p.nodes {
		if n := &p.nodes[i]; good(n) && n.up() {
			lists[n.copy.List]++
		}
	}
	var movers []*node
	for _, pod := range p.pods {
		if n := byName[pod.node]; n != nil && n.up() && pod.bound && pod.peered && p.stays(pod) && !pod.state.Ended() {
			movers = append(movers, n)
		}
	}
	for _, pod := range p.servers {
		if p.failedToServe(pod) {
			p.unserved = append(p.unserved, pod.node)
		}
	}
	// Each change of the list costs a write for every mover, so it stays while a server has it.
	p.list, _ = commonest(lists)
	for _, pod := range p.servers {
		if n := byName[pod.node]; n != nil && pod.base == "" && pod.current() && good(n) && n.up() && !slices.Contains(p.unserved, n.name) {
			p.list = n.copy.List
			break
		}
	}

	var wanted []service
	own := p.serving("", func(n *node) bool { return good(n) && n.copy.List == p.list })
	for _, n := range own {
		inZone := func(other *node) bool { return other.zone == n.zone }
		if slices.ContainsFunc(movers, inZone) && !slices.ContainsFunc(wanted, func(s service) bool { return inZone(byName[s.node]) }) {
			wanted = append(wanted, service{node: n.name})
		}
	}
	for _, n := range own {
		if s := (service{node: n.name}); len(movers) > 0 && len(wanted) < minServers && !slices.Contains(wanted, s) {
			wanted = append(wanted, s)
		}
	}
	if len(own) == 0 && len(p.bases) > 0 {
		b := p.bases[0]
		has := func(n *node) bool { return b.lists[n.name] != "" }
		if nodes := p.serving(b.uid, has); b.likely && len(nodes) > 0 && slices.ContainsFunc(movers, func(n *node) bool { return !has(n) }) {
			wanted = append(wanted, service{node: nodes[0].name, base: b.uid})
		}
	}

	for i := range p.servers {
		pod := &p.servers[i]
		if at := slices.Index(wanted, service{pod.node, pod.base}); at >= 0 && pod.current() {
			wanted, p.awaitsServer = slices.Delete(wanted, at, at+1), p.awaitsServer || pod.address() == ""
		} else {
			p.drop(pod)
		}
	}
	p.services, p.awaitsServer = wanted, p.awaitsServer || len(wanted) > 0
}

// stays reports whether the plan keeps a pod.
func (p *plan) stays(pod pod) bool { return pod.current() && !slices.Contains(p.deletePods, pod.name) }

func (p *planner) failedToServe(pod pod) bool {
	switch {
	case !pod.current() || pod.state.Phase == moverpod.Running:
		return false
	case pod.state.Cause.Reason == moverpod.ReasonUnschedulable:
		return p.past(pod.since, unschedulableAfter)
	}
	return pod.state.Ended() || p.past(pod.since, serverPatience)
}

// serving returns the nodes that could serve a copy, first those that do and last those that are being drained.
func (p *planner) serving(base string, has func(*node) bool) (nodes []*node) {
	serves := func(n *node) bool {
		return slices.ContainsFunc(p.servers, func(pod pod) bool { return pod.node == n.name && pod.base == base && pod.current() })
	}
	for i := range p.nodes {
		if n := &p.nodes[i]; has(n) && n.up() && !slices.Contains(p.unserved, n.name) && (n.unservedAt.IsZero() || p.past(n.unservedAt, serverPause)) {
			nodes = append(nodes, n)
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Or(first(serves(a), serves(b)), a.unservedAt.Compare(b.unservedAt), first(!a.cordoned, !b.cordoned))
	})
	return nodes
}
