package dataset

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

func tree(digest string, verified bool) change {
	return func(n *node) { n.copy.Tree, n.copy.List, n.copy.Verified = digest, "list of "+digest, verified }
}

func zone(name string) change { return func(n *node) { n.zone = name } }

func damaged(n *node) { n.copy.State, n.copy.Damage = v1alpha1.NodeCopyDamaged, "a byte has flipped" }

func TestPinTree(t *testing.T) {
	proven := tree("right", true)
	for name, tc := range map[string]struct {
		facts facts
		want  string
	}{
		"a verified copy beats the record":    {facts{tree: "edited", nodes: []node{at("a", ready, proven)}}, "right"},
		"the record outlives the copies":      {facts{tree: "right"}, "right"},
		"a rotten copy pins nothing":          {facts{nodes: []node{at("a", ready, tree("rotten", false))}}, ""},
		"of unpacked copies most decide":      {facts{unpacked: true, nodes: []node{at("a", ready, tree("odd", false)), at("b", ready, tree("right", false)), at("c", ready, tree("right", false))}}, "right"},
		"but not before all have been read":   {facts{unpacked: true, nodes: []node{at("a", ready, tree("odd", false)), at("b", ready)}}, ""},
		"and not if as many say the opposite": {facts{unpacked: true, nodes: []node{at("a", ready, tree("odd", false)), at("b", ready, tree("right", false))}}, ""},
	} {
		if tc.facts.pinned = good; pinTree(&tc.facts, good) != tc.want {
			t.Errorf("%s: got %q, want %q", name, pinTree(&tc.facts, good), tc.want)
		}
	}
}

// An archive's files do not give its digest, and only the spec says that they are an archive's.
func TestCopiesAreNotJudgedByAnotherSpec(t *testing.T) {
	unpacked := func(n *node) {
		tree("right", false)(n)
		n.order.Expect = "right"
	}
	for name, f := range map[string]facts{
		"unpack was edited as the content was pinned": {source: "edited", pinned: good, tree: "right", halted: true},
		"the Dataset is gone":                         {deleting: true, halted: true},
	} {
		f.now, f.nodes = testNow, []node{at("a", ready, used, unpacked)}
		if p := decide(&f); p.orderFor(&f.nodes[0]).State != datasetdir.Ready || len(p.damaged) > 0 {
			t.Errorf("%s: the orders are %v, and the damage is %v", name, p.orders, p.damaged)
		}
	}
}

func TestServers(t *testing.T) {
	right := tree("right", true)
	mover := func(node string) pod {
		p := podAt("to-"+node, node, moverpod.Running, "", 0)
		p.peered = true
		return p
	}
	earlier := []base{{uid: "v1", likely: true, lists: map[string]string{"a": "list"}}}
	for name, tc := range map[string]struct {
		facts facts
		want  []string
	}{
		"none without movers": {facts{nodes: []node{at("a", ready, right)}, servers: []pod{podAt("s", "a", moverpod.Running, "", 0)}}, []string{"delete s"}},
		"one in the mover's zone, and a second in case that has rotted": {
			facts{nodes: []node{at("a", ready, right), at("b", ready, right), at("c", ready, right, zone("x")), at("d", partial, zone("x"))}, pods: []pod{mover("d")}},
			[]string{"serve c", "serve a"},
		},
		"none while it is in doubt which copy is right": {
			facts{unpacked: true, nodes: []node{at("a", ready, tree("odd", false)), at("b", ready, tree("right", false)), at("c", partial)}, pods: []pod{mover("c")}}, nil,
		},
		"or else in any":         {facts{nodes: []node{at("a", ready, right, cordoned), at("c", partial, zone("x"))}, pods: []pod{mover("c")}}, []string{"serve a"}},
		"none on a damaged copy": {facts{nodes: []node{at("a", ready, right, damaged), at("c", partial)}, pods: []pod{mover("c")}}, nil},
		"another after a failure": {
			facts{nodes: []node{at("a", ready, right), at("b", ready, right), at("c", partial)}, pods: []pod{mover("c")}, servers: []pod{podAt("s", "a", moverpod.Failed, "", 0)}},
			[]string{"serve b", "delete s"},
		},
		"an earlier version for a node that lacks it": {facts{bases: earlier, nodes: []node{at("a"), at("c", partial)}, pods: []pod{mover("c")}}, []string{"serve av1"}},
		"but not for one that has it":                 {facts{bases: earlier, nodes: []node{at("a", partial)}, pods: []pod{mover("a")}}, nil},
	} {
		f := tc.facts
		f.now, f.source, f.size, f.replicas = testNow, good.Source, testSize, new(int32(len(f.nodes)))
		p := decide(&f)
		var got []string
		for _, s := range p.services {
			got = append(got, "serve "+s.node+s.base)
		}
		for _, name := range p.deletePods {
			got = append(got, "delete "+name)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestANewVersionPrefersTheNodesOfTheLast(t *testing.T) {
	near := func(n *node) { n.nearBase, n.shared = true, 95 }
	waiting := func(age time.Duration) []pod {
		p := podAt("p", "", moverpod.Stuck, moverpod.ReasonUnschedulable, age)
		p.near, p.hosts = true, []string{"b"}
		return []pod{p}
	}
	for name, tc := range map[string]struct {
		replicas int32
		pods     []pod
		want     []launch
	}{
		"it asks them only for the difference":   {2, nil, []launch{{need: 5, hosts: []string{"b"}, near: true}, {need: testSize}}},
		"it waits a moment for them":             {1, waiting(time.Second), nil},
		"it goes elsewhere if they have no room": {1, waiting(time.Minute), []launch{{need: testSize}}},
	} {
		p := decide(&facts{now: testNow, size: testSize, replicas: &tc.replicas, nodes: []node{at("a"), at("b", near)}, pods: tc.pods})
		if diff := cmp.Diff(tc.want, p.launches, cmp.AllowUnexported(launch{})); diff != "" || len(p.deletePods) > 0 {
			t.Errorf("%s: it deletes %v; launches (-want +got):\n%s", name, p.deletePods, diff)
		}
	}
}

// rollout plays the scheduler, the kubelets and the agents against the real plan, and counts what the manager writes.
type rollout struct {
	facts
	status v1alpha1.DatasetStatus
	// started has the pass in which each node's mover began.
	started                  map[string]int
	passes, writes, lastName int
}

func (r *rollout) pass() (done bool) {
	p := decide(&r.facts)
	changes := assignments(&r.facts, &p)
	r.writes += len(p.orders) + len(p.deletePods) + len(p.launches) + len(p.services) + len(changes)
	if status := statusOf(&r.facts, &p); !equality.Semantic.DeepEqual(status, r.status) {
		r.status, r.writes = status, r.writes+1
	}
	r.pinned, r.tree, r.now, r.passes = p.pinned, p.tree, r.now.Add(time.Second), r.passes+1
	deleted := func(pod pod) bool { return slices.Contains(p.deletePods, pod.name) }
	r.pods, r.servers = slices.DeleteFunc(r.pods, deleted), slices.DeleteFunc(r.servers, deleted)
	start := func(node string) pod {
		r.lastName++
		pod := podAt(fmt.Sprint("pod-", r.lastName), node, moverpod.Running, "", 0)
		pod.ip, pod.peered, pod.since = fmt.Sprint("ip-", r.lastName), true, r.now
		return pod
	}
	for _, s := range p.services {
		r.servers = append(r.servers, start(s.node))
	}
	for range p.launches {
		node := r.nodes[len(r.started)].name
		r.pods, r.started[node] = append(r.pods, start(node)), r.passes
	}
	// A transfer takes longer than starting all movers does, and they end in the order in which they began.
	const transfer = 150
	for i := range r.pods {
		pod := &r.pods[i]
		if value, changed := changes[pod.name]; changed {
			pod.assignment = value
		}
		if r.passes >= r.started[pod.node]+transfer {
			pod.state.Phase = moverpod.Succeeded
		}
	}
	for i := range r.nodes {
		n := &r.nodes[i]
		n.order = p.orderFor(n)
		switch age := r.passes - r.started[n.name]; {
		case n.order.State != datasetdir.Copying:
		case age <= transfer:
			n.copy = &v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPartial, ReservedBytes: testSize}
		case age == transfer+1:
			n.copy.State = v1alpha1.NodeCopyFilled
		default:
			published(good)(n)
			tree("right", true)(n)
		}
	}
	return p.complete() && len(r.pods)+len(r.servers) == 0
}

func TestWritesGrowWithTheNodesAndNoFaster(t *testing.T) {
	const mostForEachNode = 12
	for _, count := range []int{100, 1000} {
		r := &rollout{facts: facts{now: testNow, source: good.Source, size: testSize}, started: map[string]int{}}
		for i := range count {
			r.nodes = append(r.nodes, at(fmt.Sprintf("node-%04d", i), zone(fmt.Sprint("zone-", i%3))))
		}
		for !r.pass() {
			if r.passes > 1000 {
				t.Fatalf("after %d passes %d of %d copies are ready, with %d pods", r.passes, r.status.ReadyReplicas, count, len(r.pods)+len(r.servers))
			}
		}
		t.Logf("%d nodes take %d writes; the last mover began in pass %d", count, r.writes, slices.Max(slices.Collect(maps.Values(r.started))))
		if r.writes > count*mostForEachNode {
			t.Errorf("%d nodes take %d writes, want at most %d for each", count, r.writes, mostForEachNode)
		}
	}
}

func TestProgressAloneIsWrittenAtAPace(t *testing.T) {
	status := func(state string, bytes int64) v1alpha1.DatasetStatus {
		return v1alpha1.DatasetStatus{Copies: []v1alpha1.DatasetCopy{{Node: "a", State: state, Bytes: bytes}}}
	}
	for name, tc := range map[string]struct {
		state string
		after time.Duration
		want  int64
	}{
		"too soon":        {v1alpha1.CopyCopying, time.Second, 1},
		"after the pause": {v1alpha1.CopyCopying, time.Minute, 2},
		"with other news": {v1alpha1.CopyReady, time.Second, 2},
	} {
		k := &known{figuresAt: testNow}
		if got := k.paced(status(v1alpha1.CopyCopying, 1), status(tc.state, 2), testNow.Add(tc.after), time.Minute).Copies[0].Bytes; got != tc.want {
			t.Errorf("%s: the status has %d bytes, want %d", name, got, tc.want)
		}
	}
}
