// Package autoscalers plays autoscalers against KubeStow's real scheduler and manager.
// It is a module of its own, so that KubeStow does not depend on Karpenter.
package autoscalers

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/scaleup"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	gi       = int64(1) << 30
	patience = 3 * time.Minute
	// groupLabel ties a case's pods to its nodes, which are one node group or NodePool.
	groupLabel   = "test.example/group"
	instanceType = "standard"
)

// machine is the only kind that the cloud sells.
var machine = corev1.ResourceList{
	corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"),
	corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("110"),
}

var zones = []string{"a", "b", "c"}

// An autoscaler says in which zone each node would be that it adds now.
type autoscaler interface {
	nodeLabels(group string) map[string]string
	scaleUp(ctx context.Context, g *group, s *snapshot) ([]string, error)
}

// A group is a namespace with nodes of its own.
type group struct {
	*testing.T
	c               *cluster.Cluster
	autoscaler      autoscaler
	name, namespace string
	nodes           []string
}

// A snapshot has the group's nodes, its pods and their placeholders.
type snapshot struct {
	nodes              []*corev1.Node
	pods, placeholders []*corev1.Pod
}

func (g *group) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// join adds a node, which has yet to report its disks unless it has an agent.
func (g *group) join(zone string, agent bool) string {
	g.Helper()
	labels := map[string]string{groupLabel: g.name, corev1.LabelTopologyZone: zone, corev1.LabelInstanceTypeStable: instanceType}
	maps.Copy(labels, g.autoscaler.nodeLabels(g.name))
	node, err := g.c.AddNode(g.Context(), cluster.NodeSpec{Name: fmt.Sprintf("%s-%d", g.name, len(g.nodes)), Labels: labels, NoAgent: !agent})
	g.must(err)
	g.nodes = append(g.nodes, node.Name)
	return node.Name
}

// report gives a node kubelet's disk of 1Ti with the pool data, and one of 100Gi for the pool fast.
func (g *group) report(node string, free int64) {
	g.Helper()
	pods, err := g.c.Clientset.CoreV1().Pods("").List(g.Context(), metav1.ListOptions{Limit: 1})
	g.must(err)
	leases, err := g.c.Clientset.CoordinationV1().Leases(cluster.Namespace).List(g.Context(), metav1.ListOptions{Limit: 1})
	g.must(err)
	g.must(g.c.Client.Create(g.Context(), &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: node}, Status: v1alpha1.NodeDiskStatus{
		Sequence: 1, After: v1alpha1.Watermark{Pods: pods.ResourceVersion, Survey: leases.ResourceVersion},
		Filesystems: []v1alpha1.Filesystem{
			{Device: "8:0", Space: v1alpha1.Space{CapacityBytes: 1024 * gi, FreeBytes: free}, Pools: []v1alpha1.Pool{{Name: "node", Path: "/node"}, {Name: "data", Path: "/data"}}},
			{Device: "8:16", Space: v1alpha1.Space{CapacityBytes: 100 * gi, FreeBytes: 100 * gi}, Pools: []v1alpha1.Pool{{Name: "fast", Path: "/fast"}}},
		},
	}}))
}

func (g *group) pod(name, cpu string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: name, Labels: map[string]string{}},
		Spec: corev1.PodSpec{NodeSelector: map[string]string{groupLabel: g.name}, Containers: []corev1.Container{{
			Name: "app", Image: "registry.k8s.io/pause:3.10",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
	}
}

// settle waits until so many pods have a node, and KubeStow has answered for all others and made their placeholders.
func (g *group) settle(bound int) (s *snapshot) {
	g.Helper()
	g.must(process.Poll(g.Context(), patience, func(ctx context.Context) (err error) {
		if s, err = g.snapshot(ctx); err != nil {
			return err
		}
		return s.settled(bound)
	}))
	nodes, err := g.c.Clientset.CoreV1().Nodes().List(g.Context(), metav1.ListOptions{LabelSelector: groupLabel + "=" + g.name})
	g.must(err)
	for i := range nodes.Items {
		s.nodes = append(s.nodes, &nodes.Items[i])
	}
	return s
}

func (g *group) snapshot(ctx context.Context) (*snapshot, error) {
	s := &snapshot{}
	for _, namespace := range []string{g.namespace, cluster.Namespace} {
		pods, err := g.c.Clientset.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "!" + v1alpha1.LabelRole})
		if err != nil {
			return nil, err
		}
		for i := range pods.Items {
			if pod := &pods.Items[i]; namespace == g.namespace {
				s.pods = append(s.pods, pod)
			} else if strings.HasPrefix(pod.Annotations[scaleup.AnnotationPod], g.namespace+"/") {
				s.placeholders = append(s.placeholders, pod)
			}
		}
	}
	return s, nil
}

func (s *snapshot) settled(wantBound int) error {
	bound, requested := 0, 0
	for _, pod := range s.pods {
		switch c := scaleup.Condition(pod); {
		case pod.Spec.NodeName != "":
			bound++
		case c == nil:
			return fmt.Errorf("pod %s has no answer: %+v", pod.Name, pod.Status.Conditions)
		case c.Status == corev1.ConditionTrue:
			requested++
		}
	}
	// Karpenter's API is served, so each autoscaler has one.
	if bound != wantBound || len(s.placeholders) != 2*requested {
		return fmt.Errorf("%d pods are bound, want %d; %d ask for a node, with %d placeholders", bound, wantBound, requested, len(s.placeholders))
	}
	for _, pod := range s.placeholders {
		if !isUnschedulable(pod) {
			return fmt.Errorf("%s is not marked unschedulable", pod.Name)
		}
	}
	return nil
}

func isUnschedulable(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return pod.Spec.NodeName == ""
		}
	}
	return false
}

// wantNodes runs the autoscaler once, and returns the zones of the nodes that it would add.
func (g *group) wantNodes(s *snapshot, want int, when string) []string {
	g.Helper()
	added, err := g.autoscaler.scaleUp(g.Context(), g, s)
	if g.must(err); len(added) != want {
		g.Fatalf("%s, the autoscaler adds %d nodes, want %d", when, len(added), want)
	}
	return added
}
