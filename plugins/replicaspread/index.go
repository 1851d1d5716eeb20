package replicaspread

import (
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A family is a replica group or, for pods without one, a controller's pods.
type family struct {
	namespace string
	group     string
	owner     types.UID
}

// familyOf returns the zero family for a pod that is spread with no other.
func familyOf(pod *corev1.Pod) family {
	if group := pod.Labels[v1alpha1.LabelReplicaGroup]; group != "" {
		return family{namespace: pod.Namespace, group: group}
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "DaemonSet" && pod.DeletionTimestamp == nil {
		return family{owner: owner.UID}
	}
	return family{}
}

type member struct {
	family family
	node   string
	// bound is false between Reserve and the API server showing the pod on its node.
	bound bool
}

// An index knows on which nodes each family has pods. Filtering uses it only to
// know where to look, and counts in the scheduler's own snapshot, so it agrees
// with preemption and with the events that requeue a pod.
type index struct {
	// filled is closed once the index holds the pods that existed at start-up.
	filled chan struct{}

	mu      sync.Mutex
	members map[types.UID]member
	counts  map[family]map[string]int
}

func newIndex() *index {
	return &index{filled: make(chan struct{}), members: map[types.UID]member{}, counts: map[family]map[string]int{}}
}

// nodesOf returns a copy of the family's pod counts by node.
func (x *index) nodesOf(f family) map[string]int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return maps.Clone(x.counts[f])
}

func (x *index) observe(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.put(pod.UID, member{family: familyOf(pod), node: pod.Spec.NodeName, bound: true})
}

func (x *index) forget(uid types.UID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.put(uid, member{})
}

func (x *index) reserve(pod *corev1.Pod, node string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.members[pod.UID].bound {
		x.put(pod.UID, member{family: familyOf(pod), node: node})
	}
}

func (x *index) unreserve(uid types.UID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.members[uid].bound {
		x.put(uid, member{})
	}
}

// put replaces a pod's entry. One without a family removes it.
func (x *index) put(uid types.UID, m member) {
	if old, ok := x.members[uid]; ok {
		delete(x.members, uid)
		nodes := x.counts[old.family]
		if nodes[old.node]--; nodes[old.node] == 0 {
			delete(nodes, old.node)
		}
		if len(nodes) == 0 {
			delete(x.counts, old.family)
		}
	}
	if m.family == (family{}) {
		return
	}
	x.members[uid] = m
	if x.counts[m.family] == nil {
		x.counts[m.family] = map[string]int{}
	}
	x.counts[m.family][m.node]++
}
