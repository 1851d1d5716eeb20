package failover

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// nodeRecord is what is kept of a Node. It is zero for one that does not exist.
type nodeRecord struct {
	uid   types.UID
	state fencing.NodeState
	// lostAt is when the control plane gave the node up, in Unix seconds, and zero
	// unless it is unreachable. It tells one loss from the next, and times no wait.
	lostAt int64
}

func recordOf(node *corev1.Node) nodeRecord {
	r := nodeRecord{uid: node.UID, state: fencing.StateOfNode(node)}
	if ready := fencing.ReadyCondition(node); ready.Status == corev1.ConditionUnknown {
		r.lostAt = max(ready.LastTransitionTime.Unix(), 1)
	}
	return r
}

func (r nodeRecord) unreachable() bool { return r.lostAt != 0 }

func (r nodeRecord) sameLoss(other nodeRecord) bool {
	return r.unreachable() && r.uid == other.uid && r.lostAt == other.lostAt
}

// standing is one node's place in the fleet. Its times are by this process's clock.
type standing struct {
	name string
	nodeRecord
	// since is when the node was first seen in this loss.
	since time.Time
	// calm is since when the nodes have been watched without a break, with few enough lost.
	calm time.Time
	// Nodes that are out of service are accounted for, and in none of these counts.
	lost, allowed, total int
}

func (s standing) braked() bool { return s.lost > s.allowed }

// fleet follows the nodes, and times their losses. It is a watch.Observer.
type fleet struct {
	clock   clock.PassiveClock
	options *Options

	mu          sync.Mutex
	nodes       map[string]nodeRecord
	since       map[string]time.Time
	calm        time.Time
	lost, total int
	err         error
	subscribers []func(node string)
}

func newFleet(clock clock.PassiveClock, options *Options) *fleet {
	return &fleet{clock: clock, options: options, err: watch.ErrListing}
}

// subscribe has changed called for each node that is unreachable now, and whenever
// a node's standing changes. It must not block, or call the fleet.
func (f *fleet) subscribe(changed func(node string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscribers = append(f.subscribers, changed)
	for name := range f.since {
		changed(name)
	}
}

// standing fails while the nodes are not known.
func (f *fleet) standing(name string) (standing, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return standing{name, f.nodes[name], f.since[name], f.calm, f.lost, f.options.allowedLost(f.total), f.total}, f.err
}

// state is as fencing.StateOfNode.
func (f *fleet) state(name string) (fencing.NodeState, error) {
	s, err := f.standing(name)
	if s.uid == "" {
		return fencing.StateOfNode(nil), err
	}
	return s.state, err
}

// interrupt starts every wait anew. It is for an outage that the watch may have slept through.
func (f *fleet) interrupt() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calm = f.clock.Now()
}

func (f *fleet) Replace(records watch.Items[nodeRecord], err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tellOfUnreachable()
	f.nodes, f.since, f.lost, f.total = make(map[string]nodeRecord, len(records)), map[string]time.Time{}, 0, 0
	f.calm, f.err = f.clock.Now(), err
	for name, record := range records {
		f.put(name.Name, nodeRecord{}, record)
	}
	f.tellOfUnreachable()
}

func (f *fleet) Update(name types.NamespacedName, before, after nodeRecord) {
	if before == after {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	wasBraked := f.braked()
	f.put(name.Name, before, after)
	f.tell(name.Name)
	if f.braked() != wasBraked {
		f.calm = f.clock.Now()
		f.tellOfUnreachable()
	}
}

func (f *fleet) braked() bool { return f.lost > f.options.allowedLost(f.total) }

func (f *fleet) put(name string, before, after nodeRecord) {
	f.count(before, -1)
	f.count(after, +1)
	if f.nodes[name] = after; after.uid == "" {
		delete(f.nodes, name)
	}
	if !after.unreachable() {
		delete(f.since, name)
	} else if !after.sameLoss(before) {
		f.since[name] = f.clock.Now()
	}
}

func (f *fleet) count(r nodeRecord, delta int) {
	if r.uid != "" && r.state != fencing.NodeOutOfService {
		f.total += delta
	}
	if r.state == fencing.NodeLost {
		f.lost += delta
	}
}

func (f *fleet) tell(name string) {
	for _, changed := range f.subscribers {
		changed(name)
	}
}

func (f *fleet) tellOfUnreachable() {
	for name := range f.since {
		f.tell(name)
	}
}

// unreachable returns the names of such nodes.
func (f *fleet) unreachable() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.since))
}
