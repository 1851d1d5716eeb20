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

// wait is what comes before anything on the node is deleted.
func (l Loss) wait(settings *v1alpha1.Fencing) (d Decision, waits bool) {
	if l.Braked() {
		return Decide(ReasonBraked, "%d of %d nodes are unreachable, and failover.maxLostNodes allows %d, so nothing is failed over; check the network and the control plane, "+
			"and give nodes that are really off the taint %s", l.Lost, l.Total, l.Allowed, corev1.TaintNodeOutOfService), true
	}
	after := settings.FailoverAfter.Duration
	fresh := max(after, l.Limits.SettleTime)
	due, settled := l.Since.Add(after), l.Calm.Add(fresh)
	if settled.After(due) && l.Now.Before(settled) {
		return Decide(ReasonSettling, "node %s is unreachable, but the manager has just started, lost the API server or seen too many nodes lost; failover follows after %s of calm",
			l.Name, fresh).lasting(settled.Sub(l.Now)), true
	}
	return Decide(ReasonPending, "node %s is unreachable; failover follows unless it returns within %s", l.Name, after).lasting(due.Sub(l.Now)), l.Now.Before(due)
}
