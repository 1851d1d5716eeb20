package headroom

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/api/v1alpha1"
)

func requireHeadroom(t *testing.T, l *Ledger, when string, want int64) {
	t.Helper()
	if got := l.Budget("n").Tightest("data").Headroom(); got != want {
		t.Fatalf("%s: the headroom is %d, want %d", when, got, want)
	}
}

func wrote(pool string, bytes int64) func(*v1alpha1.NodeDiskStatus) {
	return func(r *v1alpha1.NodeDiskStatus) {
		r.Pods = append(r.Pods, v1alpha1.PodUsage{UID: "pod", Pool: pool, WrittenBytes: bytes})
	}
}

func after(pods string) func(*v1alpha1.NodeDiskStatus) {
	return func(r *v1alpha1.NodeDiskStatus) { r.After.Pods = pods }
}

func TestPodPromise(t *testing.T) {
	l := ledgerWith(reportOf(100))
	l.Unreserve("pod", nil)
	l.Reserve("pod", "n", in("data", 70), nil)
	requireHeadroom(t, l, "reserved", 30)
	l.Unreserve("pod", nil)
	requireHeadroom(t, l, "unreserved", 100)

	l.Reserve("pod", "n", in("data", 70), nil)
	l.SetPod("pod", "n", in("data", 70))
	l.Unreserve("pod", nil)
	requireHeadroom(t, l, "bound, though the answer to the bind was lost", 30)
	l.SetReport("n", reportOf(90, wrote("data", 10)), noon)
	requireHeadroom(t, l, "partly written", 30)
	l.SetReport("n", reportOf(20, wrote("data", 80)), noon)
	requireHeadroom(t, l, "overrun", 20)

	l.EndPod("pod", v1alpha1.Watermark{Pods: "100"})
	l.SetReport("n", reportOf(100, after("99")), noon)
	requireHeadroom(t, l, "ended, with a report from before that", 30)
	l.SetReport("n", reportOf(95, after("100")), noon)
	requireHeadroom(t, l, "ended and measured", 95)

	l.DeleteReport("n")
	if len(l.nodes)+len(l.pods) > 0 {
		t.Errorf("the ledger keeps %v and %v", l.nodes, l.pods)
	}
}

func TestFreed(t *testing.T) {
	l := ledgerWith(reportOf(50, wrote("node", 4), wrote("data", 15)))
	l.SetPod("pod", "n", append(in("data", 20), in("node", 10)...))
	if diff := cmp.Diff(append(in("data", 5), in("node", 10)...), l.Freed("pod")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The events of different kinds of object reach the scheduler in any order.
func TestClaimCountsOnceWithoutAGap(t *testing.T) {
	claim := Claim{UID: "claim", Class: "local", Bytes: 30}
	selected := claim
	selected.Node = "n"
	for seed := range uint64(50) {
		random, l := rand.New(rand.NewPCG(seed, 0)), ledgerWith(reportOf(100))
		l.SetClaim(claim)
		requireHeadroom(t, l, "no node yet", 100)
		l.Reserve("pod", "n", nil, []Claim{claim})

		volume := Volume{Name: "pv", Claim: "claim", Class: "local", Bytes: 30}
		if random.IntN(2) == 0 {
			volume.Node = "n"
		}
		events := []func(){func() { l.SetClaim(selected) }, func() { l.SetVolume(volume) }, func() { l.SetPod("pod", "n", nil) }}
		for _, i := range random.Perm(len(events)) {
			events[i]()
			requireHeadroom(t, l, "being provisioned", 70)
		}
		l.SetReport("n", reportOf(90, func(r *v1alpha1.NodeDiskStatus) {
			r.Volumes = []v1alpha1.VolumeUsage{{Name: "pv", WrittenBytes: 10}}
		}), noon)
		l.Unreserve("pod", []Claim{claim})
		l.DeleteClaim("claim")
		requireHeadroom(t, l, "released", 70)
		l.DeleteVolume("pv")
		requireHeadroom(t, l, "deleted", 90)
	}
}

func TestPromiseOnUnmeasuredPoolCountsEverywhere(t *testing.T) {
	l := ledgerWith(reportOf(100, func(r *v1alpha1.NodeDiskStatus) { r.Problems = []v1alpha1.PoolProblem{{Pool: "fast"}} }))
	l.SetPod("pod", "n", in("fast", 40))
	requireHeadroom(t, l, "its filesystem unknown", 60)
}
