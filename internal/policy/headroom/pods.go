package headroom

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

type podPromise struct {
	node  string
	pools []podintent.PoolBytes
	// bound is false between Reserve and the API server showing the pod on its node.
	bound bool
	// ended is the moment by which the pod had stopped writing.
	ended *v1alpha1.Watermark
}

// Reserve opens the promises of a pod that is about to be bound, and those of
// its claims that have no node yet.
func (l *Ledger) Reserve(uid types.UID, node string, pools []podintent.PoolBytes, claims []Claim) {
	if old := l.pods[uid]; old == nil || !old.bound {
		l.putPod(uid, &podPromise{node: node, pools: pools})
	}
	for _, c := range claims {
		c.Node = node
		l.changeClaim(c.UID, func(p *claimPromise) { p.reserved, p.reservedBy = c, uid })
	}
}

// Unreserve takes back what Reserve opened, unless the pod or claim has since
// been seen on a node. It may be called without Reserve, and more than once.
func (l *Ledger) Unreserve(uid types.UID, claims []Claim) {
	l.endPulls(uid)
	if old := l.pods[uid]; old != nil && !old.bound {
		l.dropPod(uid)
		l.settle(old.node)
	}
	for _, c := range claims {
		l.changeClaim(c.UID, func(p *claimPromise) {
			if p.reservedBy == uid {
				p.reserved = Claim{}
			}
		})
	}
}

// SetPod records what a pod on a node promises, whoever placed it.
func (l *Ledger) SetPod(uid types.UID, node string, pools []podintent.PoolBytes) {
	if old := l.pods[uid]; old != nil && old.node == node && slices.Equal(old.pools, pools) {
		old.bound = true
		return
	}
	l.putPod(uid, &podPromise{node: node, pools: pools, bound: true})
}

// EndPod notes that the pod had stopped by the given moment. Its promise lasts
// until a report measured after that, since until then nobody knows how much of
// it was written.
func (l *Ledger) EndPod(uid types.UID, moment v1alpha1.Watermark) {
	l.endPulls(uid)
	if pod := l.pods[uid]; pod != nil {
		pod.ended = &moment
		l.settle(pod.node)
	}
}

// HasPromise reports whether the pod has an open promise.
func (l *Ledger) HasPromise(uid types.UID) bool {
	return l.pods[uid] != nil
}

// Ended reports whether the pod has stopped, and its promise is still open.
func (l *Ledger) Ended(uid types.UID) bool {
	return l.HasPromise(uid) && l.pods[uid].ended != nil
}

// Freed returns what removing the pod gives back: the unwritten part of its
// promise, and its ephemeral storage. What it wrote elsewhere outlives it.
func (l *Ledger) Freed(uid types.UID) []podintent.PoolBytes {
	pod := l.pods[uid]
	if pod == nil {
		return nil
	}
	freed := make([]podintent.PoolBytes, len(pod.pools))
	for i, p := range pod.pools {
		written := l.nodes[pod.node].writtenByPod(uid, p.Pool)
		freed[i] = podintent.PoolBytes{Pool: p.Pool, Bytes: max(0, p.Bytes-written)}
		if p.Pool == v1alpha1.NodePool {
			freed[i].Bytes += written
		}
	}
	return freed
}

func (l *Ledger) putPod(uid types.UID, pod *podPromise) {
	if old := l.pods[uid]; old != nil {
		l.dropPod(uid)
		if old.node != pod.node || len(pod.pools) == 0 {
			l.settle(old.node)
		}
	}
	if len(pod.pools) > 0 {
		l.pods[uid] = pod
		l.account(pod.node).pods[uid] = pod
		l.settle(pod.node)
	}
}

func (l *Ledger) dropPod(uid types.UID) {
	delete(l.nodes[l.pods[uid].node].pods, uid)
	delete(l.pods, uid)
}
