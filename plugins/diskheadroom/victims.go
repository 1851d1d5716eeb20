package diskheadroom

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// victimCleanup is how long kubelet gets to delete a preempted pod's files, and
// the agent to report it, before the preemptor may pick further victims. Stock
// preemption would let it as soon as the pod was gone, before the space is back.
const victimCleanup = 30 * time.Second

// A victim is a terminating pod whose promise a preemptor may be waiting for.
type victim struct {
	node  string
	ended bool
}

// noteVictim ignores a pod without a promise. The lock must be held.
func (t *tracker) noteVictim(pod *corev1.Pod) {
	if _, known := t.victims[pod.UID]; !known && t.ledger.HasPromise(pod.UID) {
		t.victims[pod.UID] = victim{node: pod.Spec.NodeName}
	}
}

// countOn notes a pod that was terminating before preemption weighed it. Stock
// preemption may pick such a pod, but does not mark it.
func (t *tracker) countOn(pod *corev1.Pod) {
	t.mu.Lock()
	t.noteVictim(pod)
	ended := t.ledger.Ended(pod.UID) // The cycle's snapshot may be behind the ledger.
	t.mu.Unlock()
	if ended {
		t.endVictim(pod.UID)
	}
}

// endVictim wakes the preemptors, if the pod is a victim: now, so that they say
// what they wait for, and after victimCleanup, in case they waited in vain. No
// event of the scheduler's would.
func (t *tracker) endVictim(pod types.UID) {
	t.mu.Lock()
	v, known := t.victims[pod]
	if known {
		t.victims[pod] = victim{node: v.node, ended: true}
	}
	t.mu.Unlock()
	if !known || v.ended {
		return
	}
	t.activate(t.nominees(v.node))
	time.AfterFunc(victimCleanup, func() {
		t.mu.Lock()
		delete(t.victims, pod)
		t.mu.Unlock()
		t.activate(t.nominees(v.node))
	})
}

// awaitedNode returns the node that the pod is nominated to, if a victim has left
// it whose space may still turn up. A victim that is still there is stock
// preemption's concern. left tells by the cycle's snapshot, which may be ahead.
func (t *tracker) awaitedNode(pod types.UID, left func(node string, victim types.UID) bool) (string, bool) {
	t.mu.RLock()
	victims := maps.Clone(t.victims)
	t.mu.RUnlock()
	for uid, v := range victims {
		if t.nominees(v.node)[string(pod)] != nil && (v.ended || left(v.node, uid)) {
			return v.node, true
		}
	}
	return "", false
}

func preempted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}
