package dataset

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
)

const testSize = 100

var (
	testNow = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	good    = content{Source: "source", Digest: "good"}
)

type change = func(*node)

func at(name string, changes ...change) node {
	n := node{name: name, reported: true, hostname: name, selected: true, eligible: true, placeable: true}
	for _, c := range changes {
		c(&n)
	}
	return n
}

func label(state datasetdir.State) change {
	return func(n *node) {
		if n.order = (datasetdir.Order{State: state, Expect: datasetdir.ExpectContent}); state == datasetdir.Copying {
			n.order.ReservedBytes = testSize
		} else if state == datasetdir.Removing {
			n.order.Expect = ""
		}
	}
}

func published(c content) change {
	return func(n *node) {
		n.copy = &v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPublished, Source: c.Source, Digest: c.Digest, Bytes: 80}
	}
}

func onDisk(state v1alpha1.NodeCopyState) change { return func(n *node) { n.copy.State = state } }
func downFor(d time.Duration) change             { return func(n *node) { n.downSince = testNow.Add(-d) } }
func ready(n *node)                              { published(good)(n); label(datasetdir.Ready)(n) }
func used(n *node)                               { n.copy.InUse = true }
func silent(n *node)                             { n.reported, n.copy = false, nil }
func unselected(n *node)                         { n.selected, n.eligible = false, false }
func fruitless(n *node)                          { n.fruitless = maxFruitless }
func large(n *node)                              { n.copy.Bytes = 1 << 30 }
func refusing(n *node)                           { n.refusal = "denied" }
func cordoned(n *node)                           { n.cordoned, n.eligible = true, false }
func needed(n *node)                             { n.needed = true }
func tainted(n *node)                            { n.eligible = false }

func partial(n *node) {
	label(datasetdir.Copying)(n)
	n.copy = &v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPartial, Bytes: 30, ReservedBytes: testSize}
}

func repairing(n *node) {
	partial(n)
	n.copy.Damage = "a byte has flipped"
}

func podAt(name, node string, phase moverpod.Phase, reason string, age time.Duration) pod {
	return pod{
		name: name, node: node, bound: reason != moverpod.ReasonUnschedulable, since: testNow.Add(-age),
		state: moverpod.State{Phase: phase, Cause: attempts.Failure{Reason: reason}},
	}
}

func steps(p plan) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(p.orders)) {
		all = append(all, fmt.Sprintf("%s=%s", name, p.orders[name].State))
	}
	for _, name := range p.deletePods {
		all = append(all, "delete "+name)
	}
	for _, l := range p.launches {
		all = append(all, fmt.Sprintf("launch %q %d", l.node, l.need))
	}
	for _, f := range p.failures {
		all = append(all, "failure "+f.Reason)
	}
	return all
}

func TestDecide(t *testing.T) {
	const every, anywhere, unschedulable = -1, `launch "" 100`, moverpod.ReasonUnschedulable
	copying, removing := label(datasetdir.Copying), label(datasetdir.Removing)
	running := func(name, node string) pod { return podAt(name, node, moverpod.Running, "", 0) }
	for _, tc := range []struct {
		name     string
		replicas int32
		facts    facts
		want     []string
		ready    int
	}{
		{"a new Dataset", 2, facts{nodes: []node{at("a")}}, []string{anywhere, anywhere}, 0},
		{"few pods wait", 5000, facts{}, slices.Repeat([]string{anywhere}, maxUnplaced), 0},
		{"a placed pod claims its node", 1, facts{nodes: []node{at("a")}, pods: []pod{running("p", "a")}}, []string{"a=copying"}, 0},
		{"a filled copy waits for its agent", 1, facts{nodes: []node{at("a", partial, onDisk(v1alpha1.NodeCopyFilled))}}, nil, 0},
		{"a published copy is offered", 1, facts{nodes: []node{at("a", copying, published(good))}, pods: []pod{podAt("p", "a", moverpod.Succeeded, "", 0)}},
			[]string{"a=ready", "delete p"}, 1},
		{"of two that raced one wins", 2, facts{nodes: []node{at("a", copying, published(good)), at("b", copying, published(content{Source: "source", Digest: "other"}))}},
			[]string{"a=ready", "b=removing", anywhere}, 1},
		{"a copy of the uncorrected URL goes", 1, facts{nodes: []node{at("a", copying, published(content{Source: "typo", Digest: "good"}))}}, []string{"a=removing", anywhere}, 0},
		{"the pin outlives all copies", 1, facts{pinned: content{Source: "source", Digest: "old"}, nodes: []node{at("a", copying, published(good))}}, []string{"a=removing", anywhere}, 0},
		{"an edited pin deletes nothing", 1, facts{pinned: content{Source: "source", Digest: "edited"}, nodes: []node{at("a", ready)}}, nil, 1},

		{"a failure is counted", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Failed, "NotFound", 0)}}, []string{"delete p", "failure NotFound"}, 0},
		{"a retry is not charged again", 1, facts{nodes: []node{at("a", partial), at("b")}}, []string{`launch "a" 1`}, 0},
		{"a retry is charged what size has grown", 1, facts{size: 150, nodes: []node{at("a", partial)}}, []string{`launch "a" 50`}, 0},
		{"a full disk is left", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Failed, "NoSpace", 0)}},
			[]string{"a=removing", "delete p", anywhere, "failure NoSpace"}, 0},
		{"a retry may wait a moment", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Stuck, unschedulable, time.Second)}}, nil, 0},
		{"a stuck copy stays while room is sought", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Stuck, unschedulable, time.Minute)}}, []string{anywhere}, 0},
		{"and goes once it is found", 1, facts{nodes: []node{at("a", partial), at("b")}, pods: []pod{podAt("p", "a", moverpod.Stuck, unschedulable, time.Minute), running("q", "b")}},
			[]string{"a=removing", "b=copying", "delete p"}, 0},
		{"a dead agent is worked around", 1, facts{nodes: []node{at("a", copying)}, pods: []pod{podAt("p", "a", moverpod.Starting, "", time.Hour)}}, []string{anywhere}, 0},
		{"a second pod on a node is placed again", 2, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Starting, "", 0), running("q", "a")}},
			[]string{"delete p", anywhere}, 0},
		{"losing the lock is no failure", 2, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Failed, "TargetBusy", 0), running("q", "a")}},
			[]string{"delete p", anywhere}, 0},
		{"a pod of a deleted node goes", 1, facts{pods: []pod{running("p", "a")}}, []string{"delete p", anywhere}, 0},
		{"a node that gets nowhere is tried while another is sought", 1, facts{nodes: []node{at("a", partial, fruitless), at("b")}}, []string{`launch "a" 1`, anywhere}, 0},
		{"and left once one is found", 1, facts{nodes: []node{at("a", partial, fruitless), at("b", partial)}, pods: []pod{running("q", "b")}}, []string{"a=removing"}, 0},
		{"but not with a download to lose", 1, facts{nodes: []node{at("a", partial, fruitless, large), at("b", partial)}, pods: []pod{running("q", "b")}}, []string{`launch "a" 1`}, 0},
		{"until the other is whole", 1, facts{nodes: []node{at("a", partial, fruitless, large), at("b", ready)}}, []string{"a=removing"}, 1},
		{"with a copy on every node there is no other", every, facts{nodes: []node{at("a", partial, fruitless)}}, []string{`launch "a" 1`}, 0},
		{"a node that starts no pod is worked around", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Stuck, moverpod.ReasonImagePull, kubeletPatience)}}, []string{anywhere}, 0},
		{"or that ends none", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{{name: "p", node: "a", bound: true, deleting: true, since: testNow.Add(-kubeletPatience)}}}, []string{anywhere}, 0},
		{"a missing Secret is no node's fault", 1, facts{nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Stuck, moverpod.ReasonSecretMissing, time.Hour)}}, nil, 0},
		{"a copy that cannot be offered does not count", 1, facts{nodes: []node{at("a", copying, published(good), refusing)}}, []string{"a=ready", anywhere}, 0},
		{"after the backoff a failed node may be chosen again", 1, facts{pods: []pod{{name: "p", elsewhere: true, state: moverpod.State{Phase: moverpod.Stuck}}}}, []string{"delete p", anywhere}, 0},

		{"a node may reboot", 1, facts{nodes: []node{at("a", ready, downFor(time.Minute))}}, nil, 0},
		{"a lost node is replaced and keeps its copy", 1, facts{nodes: []node{at("a", ready, downFor(lostAfter))}}, []string{anywhere}, 0},
		{"no report is no loss", 1, facts{nodes: []node{at("a", ready, silent)}}, nil, 1},
		{"a wiped disk", 1, facts{nodes: []node{at("a", label(datasetdir.Ready))}}, []string{"a=", anywhere}, 0},
		{"a damaged copy", 1, facts{nodes: []node{at("a", ready, onDisk(v1alpha1.NodeCopyDamaged))}}, []string{"a=removing", anywhere, "failure CopyDamaged"}, 0},
		{"one that can be repaired leaves service", 1, facts{pinned: good, nodes: []node{at("a", ready, used, damaged), at("b")}}, []string{"a=copying"}, 0},
		{"and is repaired for its pod even if it is surplus", 0, facts{pinned: good, nodes: []node{at("a", ready, used, damaged)}}, []string{"a=copying"}, 0},
		{"a repair that is slow to start is not given up under its pod", 1, facts{pinned: good, nodes: []node{at("a", repairing, used), at("b", ready)},
			pods: []pod{podAt("p", "a", moverpod.Starting, "", kubeletPatience)}}, nil, 1},
		{"the only copy stays, damaged, while another is made", 1, facts{pinned: good, nodes: []node{at("a", repairing, fruitless), at("b", partial)}, pods: []pod{running("q", "b")}},
			[]string{`launch "a" 1`}, 0},
		{"also one that a waiting pod has asked for", 1, facts{pinned: good, nodes: []node{at("a", repairing), at("b", partial, needed)}, pods: []pod{running("q", "b")}},
			[]string{`launch "a" 1`}, 0},
		{"and goes once that is whole", 1, facts{pinned: good, nodes: []node{at("a", repairing, fruitless), at("b", ready)}}, []string{"a=removing"}, 1},
		{"a repair gets no mover while the agent reads the copy", 1, facts{pinned: good, nodes: []node{at("a", repairing, onDisk(v1alpha1.NodeCopyFilled))}}, nil, 0},
		{"a copy with the wrong digest is damaged too", 2, facts{nodes: []node{at("a", ready, tree("rotten", false)), at("b", ready, tree("right", true))}}, []string{"a=copying", "b=ready"}, 1},
		{"a source is measured before any copy is placed", 3, facts{unmeasured: true}, []string{`launch "" 0`}, 0},
		{"by one probe", 3, facts{unmeasured: true, probes: []pod{running("p", "a"), running("q", "a")}}, []string{"delete q"}, 0},
		{"a node that registered again", 1, facts{nodes: []node{at("a", published(good))}}, []string{"a=ready"}, 1},

		{"unfinished and unused copies go first", 1, facts{nodes: []node{at("a", partial), at("b", ready), at("c", ready, used)}}, []string{"a=removing", "b=removing"}, 1},
		{"used copies stay", 0, facts{nodes: []node{at("a", ready, used)}}, nil, 1},
		{"a consumer calls a removal off", 0, facts{pinned: good, nodes: []node{at("a", ready, used, removing)}}, []string{"a=ready"}, 1},
		{"a removed copy loses its label", 0, facts{nodes: []node{at("a", removing), at("b", removing, silent)}}, []string{"a="}, 0},
		{"a copy on the wrong node waits for its replacement", 1, facts{nodes: []node{at("a", ready, unselected), at("b")}}, []string{anywhere}, 0},
		{"and then goes", 1, facts{nodes: []node{at("a", ready, unselected), at("b", ready)}}, []string{"a=removing"}, 1},
		{"a cordoned node's copy does not count", 1, facts{nodes: []node{at("a", ready, cordoned), at("b")}}, []string{anywhere}, 0},
		{"and stays beside its replacement", 1, facts{nodes: []node{at("a", ready, cordoned), at("b", ready)}}, nil, 1},
		{"an uncordon ends the replacement", 1, facts{nodes: []node{at("a", ready), at("b", partial)}}, []string{"b=removing"}, 1},
		{"a partial copy waits out a cordon", every, facts{nodes: []node{at("a", partial, cordoned), at("b", ready)}}, nil, 1},
		{"no copies means none on cordoned nodes", 0, facts{nodes: []node{at("a", ready, cordoned)}}, []string{"a=removing"}, 0},
		{"an idle copy stays until the needed one is whole", 1, facts{nodes: []node{at("a", ready), at("b", partial, needed)}}, []string{`launch "b" 1`}, 0},
		{"and then gives way", 1, facts{nodes: []node{at("a", ready), at("b", ready, needed)}}, []string{"a=removing"}, 1},
		{"every matching node", every, facts{nodes: []node{at("a"), at("b", tainted), at("c", ready, tainted), at("d", unselected), at("e", downFor(time.Second))}}, []string{anywhere}, 1},
		{"a selector that matches nothing deletes nothing", every, facts{nodes: []node{at("a", ready, unselected)}}, nil, 0},
		{"a halt deletes only pods", 3, facts{halted: true, nodes: []node{at("a", ready), at("b", partial)}, pods: []pod{running("p", "b")}}, []string{"delete p"}, 1},
		{"deletion spares only what is used", 3, facts{deleting: true, halted: true, nodes: []node{at("a", ready, used), at("b", partial), at("c", ready, downFor(time.Hour))}},
			[]string{"b=removing", "c=removing"}, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := tc.facts
			f.now, f.source, f.size = testNow, good.Source, max(f.size, testSize)
			if tc.replicas != every {
				f.replicas = &tc.replicas
			}
			p := decide(&f)
			if diff := cmp.Diff(tc.want, steps(p)); diff != "" || p.ready != tc.ready {
				t.Errorf("%d are ready, want %d; steps (-want +got):\n%s", p.ready, tc.ready, diff)
			}
		})
	}
}

func TestOnlyFailuresThatGainNothingAddUp(t *testing.T) {
	var m record
	f := &facts{nodes: []node{at("a", partial)}}
	for i, step := range []struct {
		pod, reason string
		bytes       int64
		want        int
	}{{"p", "Network", 0, 1}, {"p", "Network", 0, 1}, {"q", "NotFound", 0, 1}, {"r", "Network", 0, 2}, {"s", "Network", 1 << 30, 1}, {"t", "Evicted", 1 << 30, 2}} {
		f.nodes[0].copy.Bytes = step.bytes
		m.noteNodes(f, &plan{failures: []failure{{node: "a", pod: step.pod, Failure: attempts.Failure{Reason: step.reason}}}})
		if got := m.fruitless(&f.nodes[0]); got != step.want {
			t.Errorf("after step %d the count is %d, want %d", i, got, step.want)
		}
	}
	ready(&f.nodes[0])
	if m.noteNodes(f, &plan{}); len(m.Avoid)+len(m.Failures) > 0 {
		t.Errorf("a node with a copy is remembered: %+v", m)
	}
}

func TestBackoffDelaysAllNodesOnceTheSourceMayBeAtFault(t *testing.T) {
	f := &facts{nodes: []node{at("a", partial), at("b", partial), at("c"), at("d", tainted)}}
	for _, tc := range []struct {
		failed []string
		whole  int
		want   []launch
	}{
		{nil, 0, nil},
		{[]string{"a"}, 0, []launch{{node: "b"}, {elsewhere: true}}},
		{[]string{"a", "b"}, 0, nil},
		{[]string{"a", "b"}, 2, []launch{{elsewhere: true}}},
		{[]string{"a", "c"}, 2, []launch{{node: "b"}}},
	} {
		m := record{datasetrecord.Record{Avoid: tc.failed}}
		if got := m.unaffected(f, &plan{whole: tc.whole, launches: []launch{{node: "a"}, {node: "b"}, {}, {}}}); !cmp.Equal(got, tc.want, cmp.AllowUnexported(launch{})) {
			t.Errorf("with %v failed and %d whole: got %+v, want %+v", tc.failed, tc.whole, got, tc.want)
		}
	}
}

func TestCheckQuota(t *testing.T) {
	for _, tc := range []struct {
		name string
		// shares are asked and taken bytes, oldest first.
		shares [][2]int64
		want   []bool
	}{
		{"all fit", [][2]int64{{60, 0}, {40, 0}}, []bool{true, true}},
		{"the older wins", [][2]int64{{60, 0}, {60, 0}}, []bool{true, false}},
		{"one that cannot fit takes nothing", [][2]int64{{200, 0}, {60, 0}}, []bool{false, true}},
		{"age does not free what a younger has", [][2]int64{{60, 0}, {60, 60}}, []bool{false, true}},
		{"nor does shrinking size", [][2]int64{{1, 90}, {60, 0}}, []bool{true, false}},
		{"no overflow", [][2]int64{{most, most}, {most, most}, {most, most}, {most, most}, {most, most}}, make([]bool, 5)},
	} {
		var shares []share
		for i, s := range tc.shares {
			shares = append(shares, share{uid: types.UID(fmt.Sprint(9 - i)), created: testNow.Add(time.Duration(i)), asked: s[0], taken: s[1]})
		}
		for i, want := range tc.want {
			if _, err := checkQuota(100, slices.Clone(shares), shares[i].uid); (err == nil) != want {
				t.Errorf("%s: Dataset %d: got %v, want allowed=%t", tc.name, i, err, want)
			}
		}
	}
}

func TestOnlyALastingMountFailureIsReported(t *testing.T) {
	for _, tc := range []struct {
		reason string
		age    time.Duration
		want   int
	}{
		{moverpod.ReasonMountFailed, 5 * time.Second, 0},
		{moverpod.ReasonMountFailed, agentPatience, 1},
		{moverpod.ReasonSecretMissing, 5 * time.Second, 1},
	} {
		p := decide(&facts{
			now: testNow, size: testSize, replicas: new(int32(1)), source: good.Source,
			nodes: []node{at("a", partial)}, pods: []pod{podAt("p", "a", moverpod.Stuck, tc.reason, tc.age)},
		})
		if len(p.waits) != tc.want {
			t.Errorf("%s for %s gives %v, want %d", tc.reason, tc.age, p.waits, tc.want)
		}
	}
}
