package nodeloss

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// A Loss is a node at one moment, with the means to look up what a decision rests on.
// Its methods fail only where a lookup does.
type Loss struct {
	Status
	Limits *Limits
	Now    time.Time

	Storage   fencing.Storage
	Governing func(namespace string) (profile.Governing, error)
	// Streak is zero for a workload that has had no failover lately.
	Streak func(workload types.UID) (failoverapi.Streak, error)
}

const (
	// agentPatience is how long an agent's heartbeat keeps pods on an unreachable node. By then
	// kubelet is not merely restarting, and Kubernetes evicts pods that it cannot stop.
	agentPatience = 5 * time.Minute
	// stragglers is how far apart Kubernetes gives up nodes that were lost together.
	stragglers = 10 * time.Second
	// watchEvery is how often the Leases of a node are read while it is silent or has the taint.
	watchEvery = 2 * time.Second
)

// StillHolds reports whether a decision that rests on this status may be carried out, given a later one.
func (s Status) StillHolds(current Status, now time.Time) bool {
	switch {
	case !current.Calm.Equal(s.Calm) || current.Heartbeat != s.Heartbeat && s.heedsAgent(now):
		return false
	case s.Silent:
		return current.UID == s.UID && current.Kubelet == s.Kubelet && current.Steady.Equal(s.Steady)
	}
	return current.SameLoss(s.Node)
}

// heedsAgent reports whether a heartbeat would still stop a failover.
func (s Status) heedsAgent(now time.Time) bool {
	return !s.Node.Unreachable() || now.Sub(s.Since) < agentPatience
}

// NextLook is when the node's signs are to be read again, or zero.
func (s Status) NextLook(now time.Time) time.Duration {
	switch {
	case s.Silent && s.Counted && s.Unheard > s.Allowed:
		return recountBrakedAfter
	case !s.Node.Unreachable() && s.Missing.After(now):
		return min(s.Missing.Sub(now), watchEvery)
	case s.Silent || s.Taint.Set:
		return watchEvery
	}
	return 0
}

// wait is what comes before anything on the node is deleted.
func (l Loss) wait(settings *v1alpha1.Fencing) (d Decision, waits bool) {
	after := settings.FailoverAfter.Duration
	switch {
	case l.Braked():
		return l.brake(l.Lost, "unreachable"), true
	case l.Silent:
		return l.waitInSilence(after)
	case !l.Node.Unreachable():
		// A mark is left from a silence that this manager cannot vouch for.
		return Decide(ReasonPending, "the kubelet of node %s is silent; failover follows once the node is unreachable", l.Name).lasting(watchEvery), true
	}
	due := l.Since.Add(after)
	d = Decide(ReasonPending, "node %s is unreachable; failover follows unless it returns within %s", l.Name, after)
	if l.Heartbeat != "" && l.heedsAgent(l.Now) {
		if !l.Missing.IsZero() {
			due = later(l.LastSign.Add(after), l.Since.Add(min(after, stragglers)))
		}
		due = later(due, l.LastBeat.Add(heartbeatMissing))
		if l.LastBeat.After(l.Since) && !l.Missing.IsZero() {
			d = Decide(ReasonPending, "node %s is unreachable, but its agent still reports, so only kubelet may be down; failover follows if the agent falls silent too, "+
				"or kubelet is not back within %s", l.Name, max(after, agentPatience))
		}
	}
	return l.settle(d, due, l.Calm, max(after, l.Limits.SettleTime))
}

func (l Loss) waitInSilence(after time.Duration) (d Decision, waits bool) {
	if l.Unheard > l.Allowed && l.Counted {
		return l.brake(l.Unheard, "silent"), true
	}
	d = Decide(ReasonPending, "node %s is silent; failover follows unless it returns within %s of its last sign of life, if the other nodes are heard from", l.Name, after)
	// After an outage, the node gets at least the time that its signs take.
	d, waits = l.settle(d, l.LastSign.Add(after), later(l.Steady, l.Shaken), max(l.Limits.SettleTime, after, heartbeatMissing, l.Kubelet.Within))
	if !waits && l.Unheard > l.Allowed {
		return d.lasting(recountAfter), true
	}
	return d, waits
}

// settle gives pending until due, unless a fresh wait from calm ends later.
func (l Loss) settle(pending Decision, due, calm time.Time, fresh time.Duration) (d Decision, waits bool) {
	if settled := calm.Add(fresh); settled.After(due) && l.Now.Before(settled) {
		return Decide(ReasonSettling, "node %s is %s, but the manager has just started, lost the API server or seen too many nodes lost; failover follows after %s of calm",
			l.Name, l.Condition(), fresh).lasting(settled.Sub(l.Now)), true
	}
	return pending.lasting(due.Sub(l.Now)), l.Now.Before(due)
}

func (l Loss) brake(nodes int, condition string) Decision {
	return Decide(ReasonBraked, "%d of %d nodes are %s, and failover.maxLostNodes allows %d, so nothing is failed over; check the network and the control plane, "+
		"and give nodes that are really off the taint %s", nodes, l.Total, condition, l.Allowed, corev1.TaintNodeOutOfService)
}

// Condition is the word for how the node is lost.
func (s Status) Condition() string {
	if s.Silent {
		return "silent"
	}
	return "unreachable"
}
