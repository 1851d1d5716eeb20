package diskheadroom

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// victimCleanup is how long kubelet gets to delete a preempted pod's files, and
// the agent to report it, before the preemptor may pick further victims. Stock
// preemption would let it as soon as the pod was gone, before the space is back.
const victimCleanup = 30 * time.Second

// noteVictim remembers a pod that makes way for another, if it holds a promise.
// It reports whether the pod is remembered. The lock must be held.
func (t *tracker) noteVictim(pod *corev1.Pod, makesWay bool) bool {
	node := pod.Spec.NodeName
	if !t.victims[node].Has(pod.UID) && (!makesWay || !t.ledger.Holds(pod.UID)) {
		return false
	}
	if t.victims[node] == nil {
		t.victims[node] = sets.New[types.UID]()
	}
	t.victims[node].Insert(pod.UID)
	return true
}

// awaitCleanup wakes the preemptors of a victim that has ended: now, so that they
// say what they wait for, and after victimCleanup, in case they waited in vain.
// No event of the scheduler's would. The lock must be free.
func (t *tracker) awaitCleanup(node string, victim types.UID) {
	t.wakeNominees(node)
	time.AfterFunc(victimCleanup, func() {
		t.forgetVictim(node, victim)
		t.wakeNominees(node)
	})
}

func (t *tracker) forgetVictim(node string, victim types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.victims[node], victim)
	if len(t.victims[node]) == 0 {
		delete(t.victims, node)
	}
}

func (t *tracker) wakeNominees(node string) {
	t.activate(t.nominees(node))
}

// awaitedNode returns the node that the pod is nominated to, if preempted pods'
// space may still turn up there.
func (t *tracker) awaitedNode(pod types.UID) (string, bool) {
	t.mu.RLock()
	nodes := slices.Collect(maps.Keys(t.victims))
	t.mu.RUnlock()
	for _, node := range nodes {
		if t.nominees(node)[string(pod)] != nil {
			return node, true
		}
	}
	return "", false
}

// countedOn reports whether a nominated pod may be waiting for this one to leave.
// Stock preemption does not mark a victim that was terminating already. The lock
// must be free.
func (t *tracker) countedOn(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && len(t.nominees(pod.Spec.NodeName)) > 0
}

func preempted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}
