package nodeloss

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// Limits are those on failover. None of them touches the gate.
type Limits struct {
	DryRun bool
	// MaxLostNodes is a count or a percentage.
	MaxLostNodes  string
	SettleTime    time.Duration
	PodsPerMinute int
	Backoff       backoff.Curve
}

// AllowedLost is how many of so many nodes may be lost with the brake off. It is at least one.
func (l *Limits) AllowedLost(nodes int) int {
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(l.MaxLostNodes)), nodes, false)
	return max(allowed, 1)
}

// Node is what is kept of one. It is zero for one that does not exist.
type Node struct {
	UID   types.UID
	State fencing.NodeState
	// LostAt is when the control plane gave the node up, in Unix seconds, and zero
	// unless it is unreachable. It tells one loss from the next, and times no wait.
	LostAt int64
	Taint  Taint
}

// Taint is the state of failoverapi.TaintSilent on a node.
type Taint struct {
	Set   bool
	Value string
	// Relieved is set if Kubernetes' own taint keeps pods off the node too.
	Relieved bool
}

// NodeOf reduces a node.
func NodeOf(node *corev1.Node) Node {
	n := Node{UID: node.UID, State: fencing.StateOfNode(node)}
	if ready := fencing.ReadyCondition(node); ready.Status == corev1.ConditionUnknown {
		n.LostAt = max(ready.LastTransitionTime.Unix(), 1)
	}
	if at := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == failoverapi.TaintSilent }); at >= 0 {
		n.Taint = Taint{true, node.Spec.Taints[at].Value, slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeUnreachable && t.Effect == corev1.TaintEffectNoSchedule
		})}
	}
	return n
}

func (n Node) inService() bool { return n.UID != "" && n.State != fencing.NodeOutOfService }

// Unreachable reports whether the control plane has given the node up.
func (n Node) Unreachable() bool { return n.LostAt != 0 }

// SameLoss reports whether both are of one node, which has not been back between them.
func (n Node) SameLoss(other Node) bool {
	return n.Unreachable() && n.UID == other.UID && n.LostAt == other.LostAt
}

// Status is one node, and what of all others bears on it. Its times are by the caller's clock.
type Status struct {
	Name string
	Node
	// Since is when the node was first seen in this loss.
	Since time.Time
	// Calm is since when the nodes have been watched without a break, with the brake off.
	Calm time.Time
	// Shaken is when the brake last went on or off, or the API server failed. Unlike Calm, it is zero in a new leader.
	Shaken time.Time
	// Nodes that are out of service are accounted for, and in none of these counts.
	Lost, Allowed, Total int
	// Silence is zero until the caller has asked Signs.
	Silence
}

// Unreachable reports whether either the control plane or the signs of life give the node up.
func (s Status) Unreachable() bool { return s.Node.Unreachable() || s.Silent }

// NeedsTaint reports whether a replacement could still be put on the lost node.
func (s Status) NeedsTaint() bool { return s.Silent && (!s.Taint.Set || s.TaintIsSpent()) }

// TaintIsSpent reports a taint on a node whose kubelet has been back, or that Kubernetes keeps pods off.
func (s Status) TaintIsSpent() bool {
	return s.Taint.Set && (s.Kubelet.Version == "" || s.Taint.Value != s.Kubelet.Version || s.Taint.Relieved && s.Node.Unreachable())
}

// Braked reports whether the brake is on: so many nodes are lost that the fault is likely not theirs.
func (s Status) Braked() bool { return s.Lost > s.Allowed }

// Nodes times the losses of a cluster's nodes. It is not safe for concurrent use.
type Nodes struct {
	limits      *Limits
	byName      map[string]Node
	since       map[string]time.Time
	calm        time.Time
	shaken      time.Time
	lost, total int
}

// NewNodes takes a listing of the nodes. Every wait starts now.
func NewNodes(limits *Limits, listed map[types.NamespacedName]Node, now time.Time) *Nodes {
	n := &Nodes{limits: limits, byName: make(map[string]Node, len(listed)), since: map[string]time.Time{}, calm: now}
	for name, node := range listed {
		n.put(name.Name, node, now)
	}
	return n
}

// Set notes a node's change, and returns the names of those whose Status it affects.
func (n *Nodes) Set(name string, node Node, now time.Time) []string {
	wasBraked := n.Status("").Braked()
	n.put(name, node, now)
	if n.Status("").Braked() == wasBraked {
		return []string{name}
	}
	n.Interrupt(now)
	return append(n.Unreachable(), name)
}

// Interrupt starts every wait anew. It is for an outage that the watch may have slept through.
func (n *Nodes) Interrupt(now time.Time) { n.calm, n.shaken = now, now }

// Status has the counts also for a name that no node has.
func (n *Nodes) Status(name string) Status {
	return Status{name, n.byName[name], n.since[name], n.calm, n.shaken, n.lost, n.limits.AllowedLost(n.total), n.total, Silence{}}
}

// Unreachable returns the names of such nodes, sorted.
func (n *Nodes) Unreachable() []string { return slices.Sorted(maps.Keys(n.since)) }

func (n *Nodes) put(name string, after Node, now time.Time) {
	before := n.byName[name]
	n.count(before, -1)
	n.count(after, +1)
	if n.byName[name] = after; after.UID == "" {
		delete(n.byName, name)
	}
	if !after.Unreachable() {
		delete(n.since, name)
	} else if !after.SameLoss(before) {
		n.since[name] = now
	}
}

func (n *Nodes) count(node Node, delta int) {
	if node.inService() {
		n.total += delta
	}
	if node.State == fencing.NodeLost {
		n.lost += delta
	}
}
