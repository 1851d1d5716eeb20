package replicaspread

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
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

// A cohort is the pods of one family and revision that are terminating, or those that are not.
type cohort struct {
	family      family
	revision    podintent.Revision
	terminating bool
	counts      map[string]int
}

type member struct {
	cohort *cohort
	node   string
	// bound is false between Reserve and the API server showing the pod on its node.
	bound bool
}

// An index knows on which nodes each family has pods. Filtering uses it only to
// know where to look, and counts in the scheduler's own snapshot, so it agrees
// with preemption and with the events that requeue a pod.
type index struct {
	// filled is closed once the index has the pods that existed at start-up.
	filled chan struct{}

	mu      sync.Mutex
	members map[types.UID]member
	cohorts map[family][]*cohort
}

func newIndex() *index {
	return &index{filled: make(chan struct{}), members: map[types.UID]member{}, cohorts: map[family][]*cohort{}}
}

// nodesOf returns a copy of the family's pod counts by node.
func (x *index) nodesOf(f family) map[string]int {
	x.mu.Lock()
	defer x.mu.Unlock()
	cohorts := x.cohorts[f]
	if len(cohorts) == 0 {
		return nil
	}
	counts := maps.Clone(cohorts[0].counts)
	for _, c := range cohorts[1:] {
		for node, count := range c.counts {
			counts[node] += count
		}
	}
	return counts
}

// stayingAndLeaving is nodesOf in two parts: the pods that will be there beside
// one of this revision, and those that are terminating or that it replaces.
func (x *index) stayingAndLeaving(f family, r podintent.Revision) (staying, leaving map[string]int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	staying, leaving = map[string]int{}, map[string]int{}
	for _, c := range x.cohorts[f] {
		counts := staying
		if c.terminating || r.Replaces(c.revision) {
			counts = leaving
		}
		for node, count := range c.counts {
			counts[node] += count
		}
	}
	return staying, leaving
}

// hasOnly reports whether the family has no pod of another revision.
func (x *index) hasOnly(f family, r podintent.Revision) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return !slices.ContainsFunc(x.cohorts[f], func(c *cohort) bool { return c.revision != r })
}

func (x *index) observe(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.put(pod, pod.Spec.NodeName, true)
}

func (x *index) forget(uid types.UID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(uid)
}

func (x *index) reserve(pod *corev1.Pod, node string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.members[pod.UID].bound {
		x.put(pod, node, false)
	}
}

func (x *index) unreserve(uid types.UID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.members[uid].bound {
		x.remove(uid)
	}
}

// put replaces a pod's entry. A pod without a family gets none.
func (x *index) put(pod *corev1.Pod, node string, bound bool) {
	x.remove(pod.UID)
	f, r, terminating := familyOf(pod), podintent.RevisionOf(pod), pod.DeletionTimestamp != nil
	if f == (family{}) {
		return
	}
	i := slices.IndexFunc(x.cohorts[f], func(c *cohort) bool { return c.revision == r && c.terminating == terminating })
	if i < 0 {
		i = len(x.cohorts[f])
		x.cohorts[f] = append(x.cohorts[f], &cohort{family: f, revision: r, terminating: terminating, counts: map[string]int{}})
	}
	c := x.cohorts[f][i]
	c.counts[node]++
	x.members[pod.UID] = member{cohort: c, node: node, bound: bound}
}

func (x *index) remove(uid types.UID) {
	m, ok := x.members[uid]
	if !ok {
		return
	}
	delete(x.members, uid)
	c := m.cohort
	if c.counts[m.node]--; c.counts[m.node] == 0 {
		delete(c.counts, m.node)
	}
	if len(c.counts) > 0 {
		return
	}
	x.cohorts[c.family] = slices.DeleteFunc(x.cohorts[c.family], func(other *cohort) bool { return other == c })
	if len(x.cohorts[c.family]) == 0 {
		delete(x.cohorts, c.family)
	}
}
