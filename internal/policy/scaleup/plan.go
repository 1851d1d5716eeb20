package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/policy/podintent"
)

const (
	// settling is how long a new node may take to get its labels, its drivers and its first report.
	// Until then the placeholder seems to fit there, which keeps the autoscaler from adding another.
	settling = 10 * time.Minute
	// maxWasted is how many new nodes may refuse a pod before no more are asked for.
	maxWasted = 3
)

// A Request describes a node that would take a pod.
type Request struct {
	pod       *corev1.Pod
	spread    podintent.Spread
	resources corev1.ResourceList
	terms     []corev1.NodeSelectorTerm
	// refusers are by hostname.
	refusers map[string]*corev1.Node
	// smallTypes are the instance types whose disks are known to be too small.
	smallTypes []string
}

type planner struct {
	Cluster
	// perNode has the labels whose value is the node's own name.
	perNode sets.Set[string]
	// seated is, by node, what the pods request that an autoscaler will imagine there.
	seated map[string]corev1.ResourceList
	// promised counts, by Dataset, the new copies that earlier answers rely on.
	promised map[string]int
	readers  Budget
}

// Plan answers each Wait. Where not all can be served, older pods come first.
func Plan(c Cluster, waits []Wait) []Answer {
	p := &planner{Cluster: c, perNode: perNodeLabels(c.Nodes), seated: map[string]corev1.ResourceList{}, promised: map[string]int{}}
	order := make([]int, len(waits))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := waits[i].Pod, waits[j].Pod
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	answers := make([]Answer, len(waits))
	for _, i := range order {
		w := waits[i]
		answers[i] = p.answer(&w)
		answers[i].History = History{wasted: w.History.wasted, last: answers[i].Request}
	}
	return answers
}

func no(reason Reason, format string, args ...any) *Answer {
	return &Answer{Reason: reason, Message: "no node is asked for, as " + fmt.Sprintf(format, args...)}
}

func gaveUp() Answer {
	return Answer{Reason: GaveUp, Message: fmt.Sprintf(
		"no more nodes are asked for, as %d new ones have refused the pod too: offer nodes with larger disks or in other domains, and replace the pod", maxWasted)}
}

// answer adds to the Wait's History the new nodes that were of no use.
func (p *planner) answer(w *Wait) Answer {
	if c := Condition(w.Pod); w.History.wasted >= maxWasted || c != nil && c.Reason == string(GaveUp) {
		return gaveUp()
	}
	datasets := datasetsOf(w.Volumes)
	if w.Pod.Status.NominatedNodeName != "" || w.Sighting == nil && !p.fitsNoHolder(w.Pod, datasets) {
		return Answer{}
	}
	if w.Sighting == nil {
		if !p.readers.Take(w.Pod.Namespace, len(p.Nodes)) {
			return OverBudget()
		}
		w.Sighting = p.refusedByAll(datasets)
	}
	r, refusal := p.request(w, datasets)
	if refusal != nil {
		return *refusal
	}
	if w.History.wasted >= maxWasted {
		return gaveUp()
	}
	if len(datasets) > 0 {
		if refusal := p.promiseCopies(datasets); refusal != nil {
			return *refusal
		}
	} else if !p.seat(w) {
		return *no(NotNeeded, "the pods ahead of it use up the nodes' other resources, which an autoscaler sees by itself")
	}
	return Answer{Reason: Requested, Message: "a new node is asked for, which the Cluster Autoscaler or Karpenter adds if it runs and has one that suits the pod", Request: r}
}

func (p *planner) request(w *Wait, datasets []string) (*Request, *Answer) {
	spread, spreadErr := podintent.ParseSpread(&w.Pod.ObjectMeta)
	need, needErr := needOf(w)
	if err := cmp.Or(spreadErr, needErr); err != nil {
		return nil, no(Unsupported, "%v", err)
	}
	if len(w.Pod.Spec.ResourceClaims) > 0 {
		return nil, no(Unsupported, "a placeholder cannot share the pod's resource claims")
	}
	if spread.By == corev1.LabelHostname {
		spread.By = ""
	}
	terms, refusal := p.termsOf(w, spread, datasets)
	if refusal != nil {
		return nil, refusal
	}
	r := &Request{pod: w.Pod, spread: spread, terms: terms, resources: resourcehelper.PodRequests(w.Pod, resourcehelper.PodResourcesOptions{})}

	allowed := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms})
	suits := func(node *corev1.Node) bool {
		matches, _ := allowed.Match(node)
		return matches
	}
	disks := p.survey(need, func(node *corev1.Node) bool { return suits(node) && tolerates(w.Pod, node) })
	if disks.allSmall {
		return nil, no(TooLarge, "no node of a kind that the pod may use would have %s even when empty", describe(need))
	}
	if r.smallTypes = disks.smallTypes; disks.ephemeral > podintent.QuantityBytes(r.resources[corev1.ResourceEphemeralStorage]) {
		r.resources[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(disks.ephemeral, resource.BinarySI)
	}
	p.ruleOut(w, r, suits)
	return r, nil
}

// tolerates leaves aside the taints that come with a node's state and not with its kind.
func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	_, repelled := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, func(t *corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && t.Key != corev1.TaintNodeDiskPressure && t.Key != corev1.TaintNodeUnschedulable
	}, false)
	return !repelled
}

// ruleOut lists the nodes whose refusal will last, and counts those that came in vain since the last request.
func (p *planner) ruleOut(w *Wait, r *Request, suits func(*corev1.Node) bool) {
	own, last := nodeaffinity.GetRequiredNodeAffinity(w.Pod), w.History.last
	r.refusers = map[string]*corev1.Node{}
	for _, n := range w.Sighting.Refusers {
		if !suits(n.Node) {
			continue
		}
		// What the terms have lost of the pod's own affinity is about single nodes, and lasts.
		wanted, _ := own.Match(n.Node)
		if wanted && n.Refusal == Other && p.Now.Sub(n.Node.CreationTimestamp.Time) < settling {
			continue
		}
		host := cmp.Or(n.Node.Labels[corev1.LabelHostname], n.Node.Name)
		r.refusers[host] = n.Node
		answered := last != nil && last.refusers[host] == nil && !n.Node.CreationTimestamp.Before(&w.Pod.CreationTimestamp) &&
			!slices.Contains(last.smallTypes, n.Node.Labels[corev1.LabelInstanceTypeStable])
		// A node whose own slots are taken has served the group.
		if answered && wanted && !n.Served && (n.Refusal != NoSlot || r.spread.By != "") {
			w.History.wasted++
		}
	}
}

// seat finds the pod a place on a node that only KubeStow refuses, as an autoscaler will.
// A pod that is left over brings a node by itself, and would bring two with a placeholder.
func (p *planner) seat(w *Wait) bool {
	requests := resourcehelper.PodRequests(w.Pod, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	for _, n := range w.Sighting.Refusers {
		if n.Free == nil {
			continue
		}
		with, fits := p.seated[n.Node.Name].DeepCopy(), true
		if with == nil {
			with = corev1.ResourceList{}
		}
		for name, amount := range requests {
			sum := with[name]
			sum.Add(amount)
			with[name], fits = sum, fits && (amount.IsZero() || sum.Cmp(n.Free[name]) <= 0)
		}
		if fits {
			p.seated[n.Node.Name] = with
			return true
		}
	}
	return false
}
