package binding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Usage is what a pod takes of its node, sorted by name.
type Usage []amount

type amount struct {
	name  corev1.ResourceName
	milli int64
	// port is set for a host port, of which each node has one.
	port bool
}

// UsageOf counts a pod's requests, its host ports and the pod itself.
func UsageOf(pod *corev1.Pod) Usage {
	usage := Usage{{name: corev1.ResourcePods, milli: 1000}}
	for name, request := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if !request.IsZero() {
			usage = append(usage, amount{name: name, milli: request.MilliValue()})
		}
	}
	for i := range pod.Spec.Containers {
		for _, p := range pod.Spec.Containers[i].Ports {
			if p.HostPort > 0 {
				usage = append(usage, amount{name: corev1.ResourceName(fmt.Sprintf("host port %d/%s", p.HostPort, p.Protocol)), milli: 1, port: true})
			}
		}
	}
	slices.SortFunc(usage, func(a, b amount) int { return cmp.Compare(a.name, b.name) })
	return usage
}

// A Forecast says where the scheduler would find room for pods that it cannot try
// there yet, because their volume is not there. It knows of no preemption and no
// device claim, and of a pod's rules only those within its namespace.
type Forecast struct {
	nodes map[string]*forecastNode
	// placed are by namespace.
	placed map[string][]placedPod
}

type forecastNode struct {
	*corev1.Node
	taken map[corev1.ResourceName]int64
}

type placedPod struct {
	pod  *corev1.Pod
	node *forecastNode
}

// NewForecast starts with empty nodes. They need their names, labels, taints and allocatable resources.
func NewForecast(nodes []*corev1.Node) *Forecast {
	f := &Forecast{nodes: make(map[string]*forecastNode, len(nodes)), placed: map[string][]placedPod{}}
	for _, node := range nodes {
		f.nodes[node.Name] = &forecastNode{Node: node, taken: map[corev1.ResourceName]int64{}}
	}
	return f
}

// Take counts a pod that no rule can be about, as it is in another namespace.
func (f *Forecast) Take(node string, usage Usage) {
	if n := f.nodes[node]; n != nil {
		for _, a := range usage {
			n.taken[a.name] += a.milli
		}
	}
}

// Place counts a pod that is on the node, or is expected there. It needs only its metadata.
func (f *Forecast) Place(node string, usage Usage, pod *corev1.Pod) {
	if n := f.nodes[node]; n != nil {
		f.Take(node, usage)
		f.placed[pod.Namespace] = append(f.placed[pod.Namespace], placedPod{pod, n})
	}
}

// Obstacles returns a function that says what keeps the pod off a node, or nothing
// if it fits. reach has the nodes of its other volumes. The function is good until the next Place.
func (f *Forecast) Obstacles(pod *corev1.Pod, usage Usage, reach []*corev1.NodeSelector) func(node string) string {
	selector := nodeaffinity.GetRequiredNodeAffinity(pod)
	selects := func(node *corev1.Node) bool {
		matches, _ := selector.Match(node)
		return matches
	}
	var rules []func(*corev1.Node) bool
	for _, r := range rulesOf(pod) {
		if r.full != nil || r.together {
			rules = append(rules, f.allows(r, pod, selects))
		}
	}
	var volumes []*nodeaffinity.LazyErrorNodeSelector
	for _, nodes := range reach {
		volumes = append(volumes, nodeaffinity.NewLazyErrorNodeSelector(nodes))
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return func(name string) string {
		n := f.nodes[name]
		if n == nil || !selects(n.Node) {
			return "not selected by the pod"
		}
		if taint, repelled := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, pod.Spec.Tolerations, repels, false); repelled {
			return "tainted " + taint.Key
		}
		for _, a := range usage {
			allocatable := n.Status.Allocatable[a.name]
			if a.port && n.taken[a.name] > 0 || !a.port && a.milli > allocatable.MilliValue()-n.taken[a.name] {
				return "short of " + string(a.name)
			}
		}
		for _, volume := range volumes {
			if matches, _ := volume.Match(n.Node); !matches {
				return "out of reach of another of its volumes"
			}
		}
		if slices.ContainsFunc(rules, func(allows func(*corev1.Node) bool) bool { return !allows(n.Node) }) {
			return "ruled out by its affinity or spreading"
		}
		return ""
	}
}

// allows evaluates a rule that is more than a preference.
func (f *Forecast) allows(r rule, pod *corev1.Pod, selects func(*corev1.Node) bool) func(*corev1.Node) bool {
	counts := map[string]int{}
	for _, other := range f.placed[pod.Namespace] {
		if domain, ok := other.node.Labels[r.key]; ok && r.counts(other.pod) {
			counts[domain]++
		}
	}
	least := -1
	for _, n := range f.nodes {
		if domain, ok := n.Labels[r.key]; ok && (least < 0 || counts[domain] < least) && selects(n.Node) {
			least = counts[domain]
		}
	}
	return func(node *corev1.Node) bool {
		domain, ok := node.Labels[r.key]
		switch {
		case !ok:
			return !r.needsLabel
		case r.together:
			// The first of a group that wants to be together may go anywhere.
			return counts[domain] > 0 || len(counts) == 0 && r.counts(pod)
		}
		return !r.full(counts[domain], least)
	}
}
