package failover

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

// nodeIndex keeps nodeloss.Nodes up to date. It is a watch.Observer.
type nodeIndex struct {
	clock  clock.PassiveClock
	limits *nodeloss.Limits
	// changed hears of the nodes whose status has changed.
	changed func(names ...string)

	mu    sync.Mutex
	nodes *nodeloss.Nodes
	err   error
}

func (x *nodeIndex) Replace(listed watch.Items[nodeloss.Node], err error) {
	x.mu.Lock()
	before := x.nodes.Unreachable()
	x.nodes, x.err = nodeloss.NewNodes(x.limits, listed, x.clock.Now()), err
	x.mu.Unlock()
	for name, node := range listed {
		if node.Taint.Set {
			before = append(before, name.Name)
		}
	}
	x.changed(append(before, x.unreachable()...)...)
}

func (x *nodeIndex) Update(name types.NamespacedName, before, after nodeloss.Node) {
	if before == after {
		return
	}
	x.mu.Lock()
	affected := x.nodes.Set(name.Name, after, x.clock.Now())
	x.mu.Unlock()
	x.changed(affected...)
}

// status fails while the nodes are not known.
func (x *nodeIndex) status(name string) (nodeloss.Status, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.nodes.Status(name), x.err
}

// state is as fencing.StateOfNode.
func (x *nodeIndex) state(name string) (fencing.NodeState, error) {
	s, err := x.status(name)
	if s.UID == "" {
		return fencing.StateOfNode(nil), err
	}
	return s.State, err
}

func (x *nodeIndex) unreachable() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.nodes.Unreachable()
}

func (x *nodeIndex) interrupt() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.nodes.Interrupt(x.clock.Now())
}
