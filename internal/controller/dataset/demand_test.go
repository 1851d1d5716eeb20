package dataset

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// cpuForecast has the nodes of the facts, with so many free CPUs each.
func cpuForecast(f *facts, cpus ...int64) *binding.Forecast {
	var nodes []*corev1.Node
	for i, n := range f.nodes {
		nodes = append(nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.name},
			Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
				corev1.ResourceCPU: *resource.NewQuantity(cpus[i], resource.DecimalSI), corev1.ResourcePods: resource.MustParse("110"),
			}},
		})
	}
	return binding.NewForecast(nodes)
}

func oneCPUWaiters(count int) (waiters []waiter) {
	for range count {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		}}}}
		waiters = append(waiters, waiter{pod: pod, usage: binding.UsageOf(pod)})
	}
	return waiters
}

func TestCopiesFollowDemand(t *testing.T) {
	const plenty = math.MaxInt
	for _, tc := range []struct {
		name       string
		most       int32
		nodes      []node
		cpus       []int64
		pods, room int
		// want has the hosts of each launch, and the reason of each pod.
		want string
	}{
		{"a pod that fits a copy asks for nothing", 3, []node{at("a", ready), at("b")}, []int64{1, 1}, 1, plenty, ""},
		{"the first copy goes where the pod fits", 1, []node{at("a"), at("b"), at("c")}, []int64{0, 1, 1}, 1, plenty, "[b c] Copying"},
		{"an idle copy is moved", 1, []node{at("a", ready), at("b")}, []int64{0, 1}, 1, plenty, "[b] Copying"},
		{"a used one is not", 1, []node{at("a", ready, needed), at("b")}, []int64{0, 1}, 1, plenty, "ReplicaLimitReached"},
		{"pods share a new copy", 3, []node{at("a", ready, needed), at("b"), at("c")}, []int64{0, 2, 2}, 2, plenty, "[b c] Copying Copying"},
		{"or one that is under way", 3, []node{at("a", partial), at("b")}, []int64{1, 1}, 1, plenty, "[] Copying"},
		{"up to maxReplicas", 2, []node{at("a", ready, needed), at("b"), at("c")}, []int64{0, 1, 1}, 2, plenty, "[b c] Copying ReplicaLimitReached"},
		{"and to maxDatasetStorage", 3, []node{at("a", ready, needed), at("b")}, []int64{0, 1}, 1, 0, "ReplicaLimitReached"},
		{"a drained pod brings a copy", 1, []node{at("a", ready, needed, cordoned), at("b"), at("c")}, []int64{1, 0, 1}, 1, plenty, "[c] Copying"},
		{"no copy is made for a pod that fits nowhere", 3, []node{at("a", ready), at("b"), at("c", unselected)}, []int64{0, 0, 1}, 1, plenty, "NoNodeFits"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := &facts{now: testNow, source: good.Source, size: testSize, replicas: new(int32(1)), maxReplicas: &tc.most, nodes: tc.nodes}
			f.demand = foresee(f, cpuForecast(f, tc.cpus...), oneCPUWaiters(tc.pods), tc.room)
			p := decide(f)
			if diff := cmp.Diff(tc.want, launchesAndReasons(f, p)); diff != "" || len(p.orders) > 0 {
				t.Errorf("the orders are %v, want none; launches and reasons (-want +got):\n%s", p.orders, diff)
			}
		})
	}
}

func TestCopiesGoWherePodsHaveDisk(t *testing.T) {
	// free is beside what a pod, which is promised 50 bytes, has written.
	free := func(bytes, written int64) change {
		return func(n *node) {
			n.disk = diskOf(&v1alpha1.NodeDiskStatus{
				Filesystems: []v1alpha1.Filesystem{{Space: v1alpha1.Space{FreeBytes: bytes}, Pools: []v1alpha1.Pool{{Name: v1alpha1.NodePool}, {Name: v1alpha1.DataPool}}}},
				Pods:        []v1alpha1.PodUsage{{Pool: v1alpha1.NodePool, WrittenBytes: written}},
			})
			n.disk.promise(podintent.PoolBytes{Pool: v1alpha1.NodePool, Bytes: 50})
		}
	}
	for name, tc := range map[string]struct {
		nodes []node
		pods  int
		// want has the hosts of each launch, and the reason of each pod.
		want string
	}{
		"what is written is not held again":      {[]node{at("a", ready, free(10, 50)), at("b", free(500, 0))}, 1, ""},
		"what is only promised is":               {[]node{at("a", ready, free(10, 45)), at("b", free(500, 0))}, 1, "[b] Copying"},
		"also to a pod that waits":               {[]node{at("a", ready, free(15, 50)), at("b", free(500, 0))}, 2, "[b] Copying"},
		"a pod that overran frees nothing":       {[]node{at("a", ready, free(5, 90)), at("b", free(500, 0))}, 1, "[b] Copying"},
		"the new copy must leave the pod room":   {[]node{at("a", ready, free(0, 50)), at("b", free(testSize+9, 50))}, 1, "NoNodeFits"},
		"a disk that is not known is given hope": {[]node{at("a", ready), at("b", free(500, 0))}, 1, ""},
	} {
		f := &facts{now: testNow, source: good.Source, size: testSize, replicas: new(int32(1)), maxReplicas: new(int32(3)), nodes: tc.nodes}
		waiters := oneCPUWaiters(tc.pods)
		for i := range waiters {
			waiters[i].disk = []podintent.PoolBytes{{Pool: v1alpha1.NodePool, Bytes: 10}}
		}
		f.demand = foresee(f, cpuForecast(f, 8, 8), waiters, math.MaxInt)
		if got := launchesAndReasons(f, decide(f)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func launchesAndReasons(f *facts, p plan) string {
	var all []string
	for _, l := range p.launches {
		all = append(all, fmt.Sprint(l.hosts))
	}
	for _, w := range f.demand.waiting {
		all = append(all, w.Reason)
	}
	return strings.Join(all, " ")
}

func TestAnExtraCopyGoesOnceItHasLongBeenUnused(t *testing.T) {
	for idle, want := range map[time.Duration][]string{time.Minute: nil, defaultKeepUnused: {"a=removing"}} {
		f := &facts{
			now: testNow, source: good.Source, replicas: new(int32(1)), maxReplicas: new(int32(3)), keepUnused: defaultKeepUnused,
			nodes: []node{at("a", ready, func(n *node) { n.lastNeeded = testNow.Add(-idle) }), at("b", ready, needed)},
		}
		p := decide(f)
		if diff := cmp.Diff(want, steps(p)); diff != "" || p.again != defaultKeepUnused-idle {
			t.Errorf("after %s the next pass is in %s; steps (-want +got):\n%s", idle, p.again, diff)
		}
	}
}
