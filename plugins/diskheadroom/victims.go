package diskheadroom

import (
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

// noteVictim remembers a preempted pod that holds a promise. The lock must be held.
func (t *tracker) noteVictim(pod *corev1.Pod, ended bool) {
	node := pod.Spec.NodeName
	if !t.victims[node].Has(pod.UID) && (!preempted(pod) || !t.ledger.Holds(pod.UID)) {
		return
	}
	if t.victims[node] == nil {
		t.victims[node] = sets.New[types.UID]()
	}
	t.victims[node].Insert(pod.UID)
	if ended {
		time.AfterFunc(victimCleanup, func() { t.forgetVictim(node, pod.UID) })
	}
}

// forgetVictim wakes the pods that waited for the victim's space in vain.
func (t *tracker) forgetVictim(node string, victim types.UID) {
	nominated := map[string]*corev1.Pod{}
	t.mu.Lock()
	delete(t.victims[node], victim)
	if len(t.victims[node]) == 0 {
		delete(t.victims, node)
	}
	for uid, w := range t.waiting {
		if w.pod.Status.NominatedNodeName == node {
			nominated[string(uid)] = w.pod
		}
	}
	t.mu.Unlock()
	t.activate(nominated)
}

// awaitingVictims reports whether preempted pods' space may still turn up on the node.
func (t *tracker) awaitingVictims(node string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.victims[node]) > 0
}

func preempted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}
