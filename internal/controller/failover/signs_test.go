package failover

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

const tick = 100 * time.Millisecond

// A livelyRig has kubelets on all nodes, and an agent that beats on a. It makes a pass over a only when the queue would.
type livelyRig struct {
	*rig
	random  *rand.Rand
	version int
	// due is when each part next acts: "agent", "pulse", "pass", or a node's kubelet.
	due map[string]time.Time
	// down are the parts that do not. "watch" is that of the heartbeats.
	down sets.Set[string]
}

func newLivelyRig(t *testing.T, seed uint64, flags ...string) *livelyRig {
	r := &livelyRig{rig: newRig(t, flags...), random: rand.New(rand.NewPCG(seed, 0)), due: map[string]time.Time{}, down: sets.New[string]()}
	r.safePod("db")
	for _, part := range []string{"agent", "pulse", "a", "b", "c"} {
		r.due[part] = r.clock.Now().Add(time.Duration(r.random.IntN(100)) * tick)
	}
	r.api.PrependReactor("patch", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, r.renew("own", failoverapi.PulseName), nil
	})
	r.hear()
	r.run(40*time.Second + time.Duration(r.random.IntN(100))*tick)
	return r
}

func (r *livelyRig) hear() { r.signs.overdue, r.nodes.changed = r.enqueue, r.enqueue }

func (r *livelyRig) enqueue(nodes ...string) {
	if slices.Contains(nodes, "a") {
		r.due["pass"] = r.clock.Now()
	}
}

// renew writes a time that is far off, and has no order.
func (r *livelyRig) renew(namespace, name string) *coordinationv1.Lease {
	r.version++
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: strconv.Itoa(r.version)}}
	lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Unix(r.random.Int64N(2e9), 0)))
	if r.api.Tracker().Update(coordinationv1.SchemeGroupVersion.WithResource("leases"), lease, namespace) != nil {
		r.must(r.api.Tracker().Add(lease))
	}
	return lease
}

func (r *livelyRig) node() *corev1.Node {
	node, err := r.api.Tracker().Get(corev1.SchemeGroupVersion.WithResource("nodes"), "", "a")
	r.must(err)
	return node.(*corev1.Node)
}

func (r *livelyRig) act(part string) (again time.Duration) {
	switch part {
	case "agent":
		if lease := r.renew("own", failoverapi.HeartbeatName("a")); !r.down.Has("watch") {
			r.signs.Update(client.ObjectKeyFromObject(lease), "", lease.ResourceVersion)
		}
		return failoverapi.HeartbeatInterval
	case "pulse":
		r.must(r.pulse(r.Context()))
		return nodeloss.PulseInterval
	case "pass":
		r.listAttachments()
		again, err := r.failOverNode(r.Context(), "a")
		if err != nil {
			return minRetry
		}
		return again
	}
	r.renew(corev1.NamespaceNodeLease, part)
	return 10*time.Second + time.Duration(r.random.IntN(5))*tick
}

// run returns how long it took until the attachment was released, or zero.
func (r *livelyRig) run(most time.Duration) time.Duration {
	for took := tick; took <= most; took += tick {
		r.clock.Step(tick)
		released := slices.Contains(r.log, "-va-db")
		for _, part := range []string{"a", "b", "c", "agent", "pulse", "pass"} {
			if due, has := r.due[part]; has && !r.down.Has(part) && !r.clock.Now().Before(due) {
				delete(r.due, part)
				if again := r.act(part); again > 0 {
					r.due[part] = r.clock.Now().Add(again)
				}
			}
		}
		seen, _ := r.nodes.status("a")
		r.nodes.Update(client.ObjectKey{Name: "a"}, seen.Node, nodeloss.NodeOf(r.node()))
		if !released && slices.Contains(r.log, "-va-db") {
			return took
		}
	}
	return 0
}

// without runs with these parts down, and wants nothing deleted or tainted.
func (r *livelyRig) without(d time.Duration, parts ...string) {
	r.Helper()
	r.down.Insert(parts...)
	r.run(d)
	r.down.Delete(parts...)
	if slices.Contains(r.log, "-db") || len(r.node().Spec.Taints) > 0 {
		r.Fatalf("without %v for %s: %v, and the taints %v", parts, d, r.log, r.node().Spec.Taints)
	}
}

func (r *livelyRig) wantFailover(least, most time.Duration) time.Duration {
	r.Helper()
	took := r.run(2 * most)
	if took == 0 || took < least || took > most {
		r.Fatalf("failover took %s, want %s to %s: %v", took, least, most, r.log)
	}
	return took
}

func (r *livelyRig) wantTaint(want bool) {
	r.Helper()
	if nodeloss.NodeOf(r.node()).Taint.Set != want {
		r.Fatalf("the node has the taints %v", r.node().Spec.Taints)
	}
}

func eachSeed(t *testing.T, test func(*livelyRig), flags ...string) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(newLivelyRig(t, seed, flags...)) })
	}
}

func TestASilentNodeLosesItsSafePodsEarly(t *testing.T) {
	var times []time.Duration
	eachSeed(t, func(r *livelyRig) {
		r.down.Insert("a", "agent")
		times = append(times, r.wantFailover(7*time.Second, 15*time.Second))
		r.wantTaint(true)
		r.down.Clear()
		r.run(3 * time.Second)
		r.wantTaint(false)
	})
	if slices.Sort(times); len(times) == 0 || times[len(times)/2] > 12*time.Second {
		t.Errorf("failovers took %v", times)
	}
}

func TestNoFalseFailover(t *testing.T) {
	everyone := []string{"a", "b", "c", "agent", "pulse", "pass"}
	for name, trouble := range map[string]func(*livelyRig){
		"the agent is down":      func(r *livelyRig) { r.without(time.Minute, "agent") },
		"kubelet is down":        func(r *livelyRig) { r.without(45*time.Second, "a") },
		"the watch is stuck":     func(r *livelyRig) { r.without(45*time.Second, "a", "watch") },
		"the manager is stopped": func(r *livelyRig) { r.without(time.Minute, "pulse", "pass", "watch") },
		"a short cut":            func(r *livelyRig) { r.without(6*time.Second, "a", "agent") },
		"the agent is down, and kubelet is a little late": func(r *livelyRig) {
			r.run(r.due["a"].Sub(r.clock.Now()))
			r.due["a"] = r.due["a"].Add(1500 * time.Millisecond)
			r.without(time.Minute, "agent")
		},
		"kubelet restarts while the agent is broken": func(r *livelyRig) {
			r.down.Insert("agent")
			r.run(20 * time.Second)
			r.without(30*time.Second, "a")
		},
		"the API server is down, and this node is the last to return": func(r *livelyRig) {
			r.without(time.Minute, everyone...)
			r.without(18*time.Second, "a", "agent")
		},
		"only the manager reaches the API server, and this node is the last to return": func(r *livelyRig) {
			r.without(40*time.Second, "a", "b", "c", "agent")
			r.without(18*time.Second, "a", "agent")
		},
		"two of three nodes are cut off": func(r *livelyRig) {
			r.without(45*time.Second, "a", "b", "agent")
			if !slices.Contains(r.log, "FailoverBraked") {
				r.Errorf("the events are %v", r.log)
			}
		},
		"kubelet is down until the node is unreachable": func(r *livelyRig) {
			r.without(50*time.Second, "a")
			r.set("a", unknown)
			r.without(4*time.Minute, "a")
			r.set("a", ready)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, func(r *livelyRig) {
				trouble(r)
				r.without(30 * time.Second)
			})
		})
	}
}

func TestAnAgentOutlastsKubeletOnlySoLong(t *testing.T) {
	r := newLivelyRig(t, 0)
	r.down.Insert("a")
	r.set("a", unknown)
	r.wantFailover(5*time.Minute, 5*time.Minute+10*time.Second)
}

func TestWithNoHeartbeatKubernetesDecides(t *testing.T) {
	r := newLivelyRig(t, 0)
	r.must(r.api.CoordinationV1().Leases("own").Delete(t.Context(), "stow-agent-a", metav1.DeleteOptions{}))
	r.signs.Update(client.ObjectKey{Name: "stow-agent-a"}, "1", "")
	r.down.Insert("a", "agent")
	r.api.ClearActions()
	if r.without(50 * time.Second); len(r.api.Actions()) > 0 {
		t.Errorf("the manager made requests: %v", r.api.Actions())
	}
	r.set("a", unknown)
	r.wantFailover(10*time.Second, 11*time.Second)
}

func TestFailoverAfterCountsFromTheLastSign(t *testing.T) {
	r := newLivelyRig(t, 0)
	for _, c := range []client.Client{r.live, r.cache} {
		profile := &v1alpha1.Profile{}
		r.must(c.Get(t.Context(), client.ObjectKey{Name: "p"}, profile))
		profile.Spec.Fencing.FailoverAfter.Duration = 3 * time.Minute
		r.must(c.Update(t.Context(), profile))
	}
	r.run(3 * time.Minute)
	r.down.Insert("a", "agent")
	r.without(50 * time.Second)
	r.set("a", unknown)
	r.wantFailover(127*time.Second, 132*time.Second)
}

func TestAStandbyThatTakesOverDoesNotWaitAgain(t *testing.T) {
	eachSeed(t, func(r *livelyRig) {
		r.down.Insert("a", "agent")
		r.without(16*time.Second, "pass")
		r.relist()
		r.wantFailover(0, time.Second)
	})
}

func TestASignOfLifeStopsAFailoverHalfway(t *testing.T) {
	for _, part := range []string{"a", "agent"} {
		r := newLivelyRig(t, 0)
		r.down.Insert("a", "agent", "watch")
		r.api.PrependReactor("patch", "volumeattachments", func(clienttesting.Action) (bool, runtime.Object, error) {
			r.act(part)
			r.down.Delete(part)
			return false, nil, nil
		})
		if r.run(45 * time.Second); slices.Contains(r.log, "-db") || !slices.ContainsFunc(r.api.Actions(), func(a clienttesting.Action) bool { return a.Matches("patch", "volumeattachments") }) {
			t.Errorf("with %s back: %v", part, r.log)
		}
	}
}

func TestANewManagerTakesTheTaintOff(t *testing.T) {
	for name, end := range map[string]func(*livelyRig){
		"the node returns": func(r *livelyRig) { r.down.Clear() },
		"Kubernetes takes over": func(r *livelyRig) {
			r.set("a", unknown, append(r.node().Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLivelyRig(t, 0)
			r.down.Insert("a", "agent")
			r.wantFailover(0, 15*time.Second)
			r.restart()
			r.hear()
			delete(r.due, "pass")
			r.relist()
			r.run(10 * time.Second)
			r.wantTaint(true)
			end(r)
			r.run(3 * time.Second)
			r.wantTaint(false)
		})
	}
}

func TestSilenceMovesOnlySafePods(t *testing.T) {
	r := newLivelyRig(t, 0)
	r.claim("share", "plain")
	r.claim("other", "fenced")
	for _, c := range []client.Client{r.live, r.cache} {
		profile := &v1alpha1.Profile{}
		r.must(c.Get(t.Context(), client.ObjectKey{Name: "p"}, profile))
		profile.Spec.Fencing.EvictMixedVolumeTypes = true
		r.must(c.Update(t.Context(), profile))
	}
	r.add(r.newPod("held", "share"), r.newPod("mixed", "other", "share"))
	r.down.Insert("a", "agent")
	r.wantFailover(0, 15*time.Second)
	r.run(30 * time.Second)
	if got := strings.TrimPrefix(strings.Join(r.log, " "), "FailoverPending "); got != moved {
		t.Errorf("got %s", got)
	}
}

func TestADryRunTaintsNothing(t *testing.T) {
	r := newLivelyRig(t, 0, "--failover-dry-run")
	if r.without(20*time.Second, "a", "agent"); !slices.Contains(r.log, "FailoverDryRun") {
		t.Errorf("the events are %v", r.log)
	}
}
