package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	defaultKeepUnused = 10 * time.Minute
	// maxWaiters bounds the work of one pass. Younger pods get their turn as older ones are placed.
	maxWaiters        = 1000
	maxListedWaiters  = 100
	maxHostsInOneTerm = 500
)

// A waiter is a pod that names one of the Dataset's claims and has no node.
type waiter struct {
	pod   *corev1.Pod
	usage binding.Usage
	disk  []podintent.PoolBytes
	// reach has the nodes of its other volumes.
	reach []*corev1.NodeSelector
	// foreign is set for a pod of another namespace.
	foreign bool
}

// demand is what the waiters ask for.
type demand struct {
	// more counts the new copies that they need, and targets says where the first few of those may be.
	more    int
	targets []launch
	waiting []v1alpha1.WaitingPod
	// tolerations are those of the pods that bring copies.
	tolerations []corev1.Toleration
}

// foresee gives each waiter, the oldest first, the nearest thing to a copy that
// it fits: a ready one, one that is under way, or a new one. It marks the
// copies that it counts on as needed. room is how many more maxDatasetStorage allows.
func foresee(f *facts, forecast *binding.Forecast, waiters []waiter, room int) (d demand) {
	var ready, underWay, planned, vacant []*node
	copying := map[string]bool{}
	for _, pod := range f.pods {
		copying[pod.node] = copying[pod.node] || pod.bound && !pod.deleting
	}
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case !n.up() || n.cordoned:
		case n.order.State == datasetdir.Ready:
			ready = append(ready, n)
		case !n.selected:
		case n.order.State == datasetdir.Copying, n.order.State == "" && copying[n.name]:
			underWay = append(underWay, n)
		case n.reported && (n.eligible || n.placeable && f.replicas != nil):
			vacant = append(vacant, n)
		}
	}
	needed := f.needed()
	for _, w := range waiters {
		foreseen := forecast.Obstacles(w.pod, w.usage, w.reach)
		obstacle := func(n *node) string {
			why := foreseen(n.name)
			if why == "" && !f.hasRoom(n, w.disk) {
				return "short of disk"
			}
			return why
		}
		fits := func(n *node) bool { return obstacle(n) == "" }
		place := func(n *node) {
			forecast.Place(n.name, w.usage, w.pod)
			n.disk.promise(w.disk...)
		}
		take := func(nodes []*node) *node {
			// Pods share the copies that are needed anyway before they keep another.
			i := slices.IndexFunc(nodes, func(n *node) bool { return n.needed && fits(n) })
			if i < 0 {
				i = slices.IndexFunc(nodes, fits)
			}
			if i < 0 {
				return nil
			}
			place(nodes[i])
			return nodes[i]
		}
		need := func(n *node) {
			if !n.needed && n.selected {
				needed++
			}
			n.needed = true
		}
		if n := take(ready); n != nil {
			need(n)
			continue
		}
		if n := take(underWay); n != nil {
			need(n)
			d.borrow(w)
			d.list(w, v1alpha1.WaitingForCopy, "a copy is being made on node %s, where the pod fits", n.name)
			continue
		}
		if take(planned) == nil {
			at := slices.IndexFunc(vacant, fits)
			switch {
			case at < 0:
				d.list(w, v1alpha1.WaitingForNode, "%s", whyNoNode(f, obstacle))
				continue
			case needed+d.more >= f.most():
				d.list(w, v1alpha1.WaitingForReplicas, "the pod fits node %s, which has no copy, and no more are allowed: %s", vacant[at].name, f.howToGrow())
				continue
			case d.more >= room:
				d.list(w, v1alpha1.WaitingForReplicas, "the pod fits node %s, which has no copy, and the Profile's maxDatasetStorage has no room for another: have it raised, or delete a Dataset", vacant[at].name)
				continue
			}
			if d.more++; len(d.targets) < maxUnplaced {
				d.targets = append(d.targets, launch{need: f.size, hosts: hostsOf(vacant[at:], fits)})
			}
			place(vacant[at])
			planned = append(planned, vacant[at])
			vacant = slices.Delete(vacant, at, at+1)
		}
		d.borrow(w)
		d.list(w, v1alpha1.WaitingForCopy, "a copy is to be made on a node where the pod fits")
	}
	return d
}

// hostsOf leaves the choice among the nodes that fit to the scheduler, which knows their disks.
func hostsOf(nodes []*node, fits func(*node) bool) (hosts []string) {
	for _, n := range nodes {
		if len(hosts) < maxHostsInOneTerm && fits(n) {
			hosts = append(hosts, n.hostname)
		}
	}
	return hosts
}

func (d *demand) borrow(w waiter) {
	for _, t := range binding.TolerationsOf(w.pod) {
		if t.TolerationSeconds = nil; !slices.Contains(d.tolerations, t) {
			d.tolerations = append(d.tolerations, t)
		}
	}
}

func (d *demand) list(w waiter, reason, format string, args ...any) {
	if len(d.waiting) == maxListedWaiters {
		return
	}
	entry := v1alpha1.WaitingPod{UID: w.pod.UID, Reason: reason, Message: fmt.Sprintf(format, args...)}
	if !w.foreign {
		entry.Name = w.pod.Name
	}
	d.waiting = append(d.waiting, entry)
}

// whyNoNode counts the nodes by what rules them out.
func whyNoNode(f *facts, obstacle func(*node) string) string {
	counts := map[string]int{}
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case !n.selected || !n.placeable:
			counts["not selected by the Dataset"]++
		case !n.up():
			counts["not ready"]++
		case n.cordoned:
			counts["cordoned"]++
		case obstacle(n) != "":
			counts[obstacle(n)]++
		case !n.reported:
			counts["without the pool data"]++
		default:
			counts["tainted in a way that the Dataset's spec.pod does not tolerate"]++
		}
	}
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[cause], cause))
	}
	return fmt.Sprintf("another copy would not help, as the pod fits no node that may have one (%s): add or free a node, or widen the Dataset's nodeSelector",
		strings.Join(parts, ", "))
}

// most is how many copies pods may need.
func (f *facts) most() int {
	if f.replicas == nil {
		return math.MaxInt
	}
	return int(*cmp.Or(f.maxReplicas, f.replicas))
}

func (f *facts) howToGrow() string {
	if f.maxReplicas != nil {
		return fmt.Sprintf("raise the Dataset's maxReplicas, which is %d", *f.maxReplicas)
	}
	return fmt.Sprintf("raise the Dataset's replicas, which is %d, or set maxReplicas", *f.replicas)
}

// counts reports whether a copy on the node is one of those that are wanted.
func (f *facts) counts(n *node) bool { return n.selected && !n.cordoned && !n.lost(f.now) }

// needed counts the copies that pods use or wait for.
func (f *facts) needed() (count int) {
	for i := range f.nodes {
		if n := &f.nodes[i]; n.needed && f.counts(n) {
			count++
		}
	}
	return count
}

// lingering counts the copies that stay because a pod has needed them lately, and says when the first will not.
func (f *facts) lingering() (count int, next time.Duration) {
	for i := range f.nodes {
		n := &f.nodes[i]
		if left := n.lastNeeded.Add(f.keepUnused).Sub(f.now); !n.needed && n.hasCopy() && f.counts(n) && left > 0 {
			count, next = count+1, min(cmp.Or(next, left), left)
		}
	}
	return count, next
}
