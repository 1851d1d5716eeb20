package autoscalers

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// clusterAutoscaler is a model of that one, with a node group in each zone. It tries each pod on the
// nodes with upstream's filters, and then on a template: the group's first node under another name.
type clusterAutoscaler struct{}

func (clusterAutoscaler) nodeLabels(string) map[string]string { return nil }

func (clusterAutoscaler) scaleUp(ctx context.Context, g *group, s *snapshot) (added []string, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim := &simulation{g: g, nodes: slices.Clone(s.nodes), informers: informers.NewSharedInformerFactory(g.c.Clientset, 0)}
	var waiting []*corev1.Pod
	for _, pod := range slices.Concat(s.pods, s.placeholders) {
		if pod.Spec.NodeName != "" {
			sim.pods = append(sim.pods, pod)
		} else if isUnschedulable(pod) {
			waiting = append(waiting, pod)
		}
	}
	waiting = slices.DeleteFunc(waiting, func(pod *corev1.Pod) bool { return sim.place(ctx, pod) })
	for _, pod := range waiting {
		delay, _ := time.ParseDuration(pod.Annotations["cluster-autoscaler.kubernetes.io/pod-scale-up-delay"])
		if time.Since(pod.CreationTimestamp.Time) < delay || sim.place(ctx, pod) {
			continue
		}
		for _, zone := range zones {
			template := s.nodes[0].DeepCopy()
			template.Name = fmt.Sprint("template-node-", len(added))
			template.Labels[corev1.LabelHostname], template.Labels[corev1.LabelTopologyZone] = template.Name, zone
			if sim.nodes = append(sim.nodes, template); sim.place(ctx, pod) {
				added = append(added, zone)
				break
			}
			sim.nodes = sim.nodes[:len(sim.nodes)-1]
		}
	}
	return added, nil
}

type simulation struct {
	g         *group
	informers informers.SharedInformerFactory
	nodes     []*corev1.Node
	pods      []*corev1.Pod
}

// place puts the pod on the first node that passes the filters, if there is one.
func (s *simulation) place(ctx context.Context, pod *corev1.Pod) bool {
	metrics.Register()
	defaults, err := latest.Default()
	s.g.must(err)
	profile := &defaults.Profiles[0]
	profile.Plugins = &config.Plugins{}
	for _, name := range []string{
		names.PrioritySort, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodePorts, names.NodeResourcesFit,
		names.VolumeBinding, names.PodTopologySpread, names.InterPodAffinity, names.DefaultBinder,
	} {
		profile.Plugins.MultiPoint.Enabled = append(profile.Plugins.MultiPoint.Enabled, config.Plugin{Name: name})
	}
	view := cache.NewSnapshot(s.pods, s.nodes)
	filters, err := frameworkruntime.NewFramework(ctx, plugins.NewInTreeRegistry(), profile,
		frameworkruntime.WithSnapshotSharedLister(view), frameworkruntime.WithInformerFactory(s.informers), frameworkruntime.WithClientSet(s.g.c.Clientset))
	s.g.must(err)
	s.informers.Start(ctx.Done())
	s.informers.WaitForCacheSync(ctx.Done())

	cycle := framework.NewCycleState()
	if _, status, _ := filters.RunPreFilterPlugins(ctx, cycle, pod); !status.IsSuccess() {
		s.g.Fatalf("pod %s does not get past PreFilter: %v", pod.Name, status)
	}
	for _, node := range s.nodes {
		info, err := view.Get(node.Name)
		if s.g.must(err); filters.RunFilterPlugins(ctx, cycle, pod, info).IsSuccess() {
			placed := pod.DeepCopy()
			placed.Spec.NodeName, s.pods = node.Name, append(s.pods, placed)
			return true
		}
	}
	return false
}
