package diskheadroom_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/plugins"
	"kubestow.io/kubestow/plugins/diskheadroom"
	"kubestow.io/kubestow/plugins/shortlist"
)

type schedulePod func(context.Context, framework.Framework, fwk.CycleState, *framework.QueuedPodInfo) (scheduler.ScheduleResult, error)

// A comparison is our default profile on a cluster in memory, with both ways to search it.
type comparison struct {
	*testing.T
	disks       diskheadroom.Disks
	scheduler   *scheduler.Scheduler
	profile     framework.Framework
	full, short schedulePod

	placed, refused, shortened, lostPoints, points int
}

func newComparison(t *testing.T, sample int) *comparison {
	plugins.RegisterConfig()
	config, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	c, client := &comparison{T: t, disks: diskheadroom.NewDisks()}, fake.NewClientset()
	registry := plugins.Plugins(prometheus.NewRegistry())
	registry[diskheadroom.Name] = c.disks.Plugin
	informers := scheduler.NewInformerFactory(client, 0, nil)
	c.scheduler, err = scheduler.New(t.Context(), client, informers, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(config.Profiles...), scheduler.WithFrameworkOutOfTreeRegistry(registry), scheduler.WithParallelism(1))
	c.check(err)
	informers.Start(t.Context().Done())
	informers.WaitForCacheSync(t.Context().Done())
	c.profile, c.full = c.scheduler.Profiles[v1alpha1.DefaultSchedulerName], c.scheduler.SchedulePod
	shortlist.Install(t.Context(), c.scheduler, shortlist.Size{Sample: sample})
	c.short = c.scheduler.SchedulePod
	return c
}

func (c *comparison) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomNode(random *rand.Rand, name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, "kind": oneOf(random, "a", "a", "a", "b")}}}
	if zone := oneOf(random, "", "x", "x", "y", "y", "z"); zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	if effect := oneOf(random, "", "", "", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule); effect != "" {
		node.Spec.Taints = []corev1.Taint{{Key: "taint", Effect: effect}}
	}
	node.Spec.Unschedulable = random.IntN(10) == 0
	node.Status.Images = []corev1.ContainerImage{{Names: []string{oneOf(random, "a:1", "b:1")}, SizeBytes: 1 << 30}}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(oneOf(random, "1", "4", "8")), corev1.ResourceMemory: resource.MustParse(oneOf(random, "8Gi", "32Gi")),
		corev1.ResourcePods: resource.MustParse(oneOf(random, "1", "110", "110")),
	}
	return node
}

// traits are what a pod may ask for. Each pod has a few.
var traits = []func(*corev1.Pod){
	func(p *corev1.Pod) { p.Labels[v1alpha1.LabelReplicaGroup] = "group" },
	func(p *corev1.Pod) {
		p.Labels[v1alpha1.LabelReplicaGroup], p.Annotations[v1alpha1.AnnotationSpreadBy] = "zoned", corev1.LabelTopologyZone
	},
	func(p *corev1.Pod) {
		p.Labels[v1alpha1.LabelReplicaGroup], p.Annotations[v1alpha1.AnnotationSpread] = "loose", "Preferred"
	},
	func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Name: "job", UID: "job", Controller: new(true)}}
	},
	func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationDisk] = "data=20Gi" },
	func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationDisk] = "data=90Gi" },
	func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"kind": "b"} },
	func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} },
	func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} },
	func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("5")
	},
	func(p *corev1.Pod) {
		p.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 1, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "kind", Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}}}},
		}}}
	},
	func(p *corev1.Pod) {
		p.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{besideApp(corev1.LabelHostname)}}
	},
	func(p *corev1.Pod) {
		p.Spec.Affinity.PodAffinity = &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: besideApp(corev1.LabelTopologyZone)}}}
	},
	func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints = overZones(corev1.DoNotSchedule) },
	func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints = overZones(corev1.ScheduleAnyway) },
}

var app = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "a"}}

func besideApp(key string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: app}
}

func overZones(action corev1.UnsatisfiableConstraintAction) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: action, LabelSelector: app}}
}

func randomPod(random *rand.Rand, name string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name, UID: types.UID(name), Labels: map[string]string{"app": oneOf(random, "a", "b")}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{SchedulerName: v1alpha1.DefaultSchedulerName, Affinity: &corev1.Affinity{}, Containers: []corev1.Container{{
			Image: "a:1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}},
		}}},
	}
	for range random.IntN(6) {
		oneOf(random, traits...)(pod)
	}
	return pod
}

// run places pods on one random cluster, and then empties the scheduler again.
func (c *comparison) run(seed uint64) {
	random, ctx, log := rand.New(rand.NewPCG(seed, 0)), c.Context(), klog.Background()
	for i := range 1 + random.IntN(oneOf(random, 6, 20, 60)) {
		node := randomNode(random, fmt.Sprint("node-", i))
		c.scheduler.Cache.AddNode(log, node)
		defer func() { c.check(c.scheduler.Cache.RemoveNode(log, node)) }()
		if random.IntN(10) > 0 {
			c.disks.Report(node.Name, random.Int64N(100<<30))
			defer c.disks.Forget(node.Name)
		}
	}
	for i := range 4 {
		c.check(c.scheduler.Cache.UpdateSnapshot(log, c.profile.SnapshotSharedLister().(*cache.Snapshot)))
		pod, cycle := randomPod(random, fmt.Sprint(seed, "-", i)), framework.NewCycleState()
		if pod.Spec.NodeName = c.place(cycle, pod); pod.Spec.NodeName != "" {
			c.check(c.profile.RunReservePluginsReserve(ctx, cycle, pod, pod.Spec.NodeName).AsError())
			c.check(c.scheduler.Cache.AddPod(log, pod))
			defer c.profile.RunReservePluginsUnreserve(ctx, cycle, pod, pod.Spec.NodeName)
			defer func() { c.check(c.scheduler.Cache.RemovePod(log, pod)) }()
		}
	}
}

// place returns the shortlist's node, or none if the pod must wait.
func (c *comparison) place(cycle fwk.CycleState, pod *corev1.Pod) string {
	info, err := framework.NewPodInfo(pod)
	c.check(err)
	ctx, queued, fullCycle := c.Context(), &framework.QueuedPodInfo{PodInfo: info}, framework.NewCycleState()
	full, fullErr := c.full(ctx, c.profile, fullCycle, queued)
	short, shortErr := c.short(ctx, c.profile, cycle, queued)
	// The message counts the nodes by the reason that preemption would see.
	if fmt.Sprint(fullErr) != fmt.Sprint(shortErr) {
		c.Fatalf("pod %s: the full search gave %v, and the shortlist %v", pod.Name, fullErr, shortErr)
	}
	if _, refused := errors.AsType[*framework.FitError](fullErr); refused {
		c.refused++
		return ""
	}
	c.check(fullErr)
	c.placed++
	if short.FeasibleNodes < full.FeasibleNodes {
		c.shortened++
	}

	nodes, err := c.profile.SnapshotSharedLister().NodeInfos().List()
	c.check(err)
	var fitting []fwk.NodeInfo
	for _, node := range nodes {
		if c.profile.RunFilterPlugins(ctx, fullCycle, pod, node).IsSuccess() {
			fitting = append(fitting, node)
		}
	}
	c.check(c.profile.RunPreScorePlugins(ctx, fullCycle, pod, fitting).AsError())
	scores, status := c.profile.RunScorePlugins(ctx, fullCycle, pod, fitting)
	c.check(status.AsError())
	total, worst := map[string]int64{}, scores[0].TotalScore
	for _, score := range scores {
		total[score.Name], worst = score.TotalScore, min(worst, score.TotalScore)
	}
	got, fits := total[short.SuggestedHost]
	if !fits {
		c.Fatalf("pod %s: the shortlist gave %s, which the filters refuse", pod.Name, short.SuggestedHost)
	}
	c.lostPoints += int(total[full.SuggestedHost] - got)
	c.points += int(total[full.SuggestedHost] - worst)
	return short.SuggestedHost
}

func TestTheShortlistPlacesTheSamePodsAsTheFullSearch(t *testing.T) {
	// A sample of five stands for a cluster that is many times the sample.
	c := newComparison(t, 5)
	for seed := range uint64(10_000) {
		c.run(seed)
	}
	t.Logf("%d pods were placed, %d of them from a shortlist, and %d refused", c.placed, c.shortened, c.refused)
	if c.shortened < c.placed/2 || c.refused < c.placed/10 {
		t.Error("the clusters do not try both outcomes, or there was no shortlist")
	}
}

func TestTheShortlistHasTheBestNodeOfItsSample(t *testing.T) {
	c := newComparison(t, shortlist.DefaultSize.Sample)
	for seed := range uint64(1000) {
		c.run(seed)
	}
	t.Logf("lost %d of the %d points by which the best nodes led the worst", c.lostPoints, c.points)
	// Some marks are relative to the other nodes that are ranked, and the minor scores are not foreseen.
	if c.lostPoints > c.points/100 {
		t.Error("that is more than 1%")
	}
}
