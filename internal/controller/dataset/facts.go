package dataset

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// lostAfter outlasts a reboot, and is when Kubernetes gives up on a node's pods.
	lostAfter = 5 * time.Minute
	// A partial copy is looked for elsewhere too once its retry has had no room
	// for unschedulableAfter, or its agent has not answered for agentPatience.
	unschedulableAfter = 15 * time.Second
	agentPatience      = time.Minute
	// kubeletPatience is the same for a pod that does not start, or does not go.
	kubeletPatience = 3 * time.Minute

	// maxPods bounds one Dataset's pods, and maxUnplaced those that have no node yet.
	maxPods     = 1024
	maxUnplaced = 8
)

type content = datasetrecord.Content

// facts are all that decides one Dataset's next steps.
type facts struct {
	now time.Time
	// replicas is nil for every matching node.
	replicas    *int32
	maxReplicas *int32
	// keepUnused is zero unless the copies follow demand.
	keepUnused time.Duration
	demand     demand
	size       int64
	// source is the spec's fingerprint, and pinned the recorded content, if any.
	source string
	pinned content
	// tree is the recorded digest of the pinned files. If the source is unpacked, nothing else covers them.
	tree     string
	unpacked bool
	// unmeasured is set while a probe has to look at the source before any copy is placed.
	unmeasured bool
	// bases are the best first.
	bases []base
	// halted stops the pods. It deletes no copy.
	halted   bool
	deleting bool
	// backingOff is set while the nodes that have failed may get no pod.
	backingOff bool
	// nodes are sorted by name, and pods by age.
	nodes []node
	// pods are those that make copies.
	pods, probes, servers []pod
}

type node struct {
	name, hostname, zone string
	order                datasetdir.Order
	// reported is false while nothing is known of the node's copies.
	reported bool
	copy     *v1alpha1.NodeCopy
	disk     disk
	// downSince is zero for a node that is ready.
	downSince time.Time
	// selected nodes may keep a copy, and eligible ones may also be given one.
	// Those that are only placeable have a taint that a mover would have to tolerate.
	selected, eligible, placeable bool
	cordoned                      bool
	// needed is set while a pod uses the node's copy or waits for it, and lastNeeded is when one last did.
	needed     bool
	lastNeeded time.Time
	// fruitless counts the attempts in a row that have failed and gained nothing.
	fruitless int
	// refusal is why the last order could not be written to the Node.
	refusal string
	// bases is for the node's order. nearBase is set if one is likely an earlier version, and shared is what it is known to spare.
	bases    string
	nearBase bool
	shared   int64
	// unservedAt is when a server last failed here.
	unservedAt time.Time
	// progress is the last answer of the node's mover.
	progress moverapi.Progress
}

func (n *node) up() bool { return n.downSince.IsZero() }

func (n *node) lost(now time.Time) bool { return !n.up() && now.Sub(n.downSince) >= lostAfter }

func (n *node) is(state v1alpha1.NodeCopyState) bool { return n.copy != nil && n.copy.State == state }

func (n *node) inUse() bool { return n.copy != nil && n.copy.InUse }

// damage is set from when the agent finds a fault in a published copy until that is repaired.
func (n *node) damage() string {
	if n.copy == nil {
		return ""
	}
	return n.copy.Damage
}

// readDamaged reports whether a pod reads a copy that has yet to be repaired.
func (n *node) readDamaged() bool { return n.damage() != "" && n.inUse() }

func (n *node) bytes() int64 {
	if n.copy == nil {
		return 0
	}
	return n.copy.Bytes
}

func (n *node) content() content { return content{Source: n.copy.Source, Digest: n.copy.Digest} }

// hasCopy reports whether the node has, or is making, a copy that is meant to stay.
func (n *node) hasCopy() bool {
	return n.order.State == datasetdir.Copying || n.order.State == datasetdir.Ready
}

type pod struct {
	name string
	// node is where it is or, for a retry that is not bound, where it must go.
	node  string
	bound bool
	state moverpod.State
	// since is when it was created, bound, ended or due to be gone, whichever came last.
	since   time.Time
	attempt int32
	// revision is the one that it fetches, if its source has revisions.
	revision string
	// outdated is set if the revision has changed since it was made, or the spec in a way that concerns it.
	outdated, deleting bool
	// These are those of its launch, or of its service.
	elsewhere, near bool
	hosts           []string
	base            string

	uid types.UID
	ip  string
	// peered is set for one that reads its assignment.
	peered     bool
	assignment string
}

func (p *pod) current() bool { return !p.outdated && !p.deleting }

func (f *facts) nodesByName() map[string]*node {
	nodes := make(map[string]*node, len(f.nodes))
	for i := range f.nodes {
		nodes[f.nodes[i].name] = &f.nodes[i]
	}
	return nodes
}

// wanted is how many copies there should be.
func (f *facts) wanted() int {
	if f.deleting || f.replicas == nil {
		return f.least()
	}
	lingering, _ := f.lingering()
	return max(f.least(), min(f.most(), f.needed()+f.demand.more+lingering))
}

// least is how many there should be with no pod to read them.
func (f *facts) least() int {
	switch {
	case f.deleting:
		return 0
	case f.replicas != nil:
		return int(*f.replicas)
	}
	count := 0
	for i := range f.nodes {
		if n := &f.nodes[i]; f.counts(n) && (n.hasCopy() || n.eligible && n.up()) {
			count++
		}
	}
	return count
}

// plan is what to do about the facts.
type plan struct {
	pinned content
	tree   string
	// orders has only those that change. An empty one takes the label off.
	orders     map[string]datasetdir.Order
	deletePods []string
	// launches are the pods to create, backoff allowing.
	launches []launch
	failures []failure
	// damaged are the copies that this plan takes out of service.
	damaged []failure
	// made is set if a new copy has become ready.
	made bool
	// unresponsive are nodes whose agent or kubelet does not do its part.
	unresponsive []string

	// services are the servers to create, and unserved the nodes where one has failed.
	services []service
	unserved []string
	// list is the digest of the list of files that servers offer. awaitsServer is set while one has yet to run.
	list         string
	awaitsServer bool

	// whole also counts the copies on nodes that have only just gone down.
	wanted, ready, whole int
	// working counts the copies that are under way with no known obstacle.
	working int
	// repairs counts the damaged copies that are kept only because pods read them.
	repairs int
	// waits says what the copies wait for.
	waits []attempts.Failure
	// again is when the clock alone changes the plan, or zero.
	again time.Duration
}

// settled reports whether no copy is left to make or to repair.
func (p *plan) settled() bool { return p.whole >= p.wanted && p.repairs == 0 }

// orderFor is what a Node says once the plan's orders have been given.
func (p *plan) orderFor(n *node) datasetdir.Order {
	if order, changed := p.orders[n.name]; changed && n.refusal == "" {
		return order
	}
	return n.order
}

type launch struct {
	// node is empty if the scheduler is to choose.
	node string
	// need is what the node has not yet promised to the copy.
	need int64
	// elsewhere keeps the scheduler off the nodes that have failed.
	elsewhere bool
	// hosts, if there are any, are the hostnames of the nodes that a waiting pod fits.
	hosts []string
	// near is set if hosts are only those of them that have an earlier version.
	near bool
	// probe asks for a pod that only measures the source.
	probe bool
}

type failure struct {
	attempts.Failure
	node string
	// pod and attempt are zero for a failure that is not a pod's.
	pod     string
	attempt int32
}
