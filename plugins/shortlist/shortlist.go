// Package shortlist makes the cost of placing a pod independent of most nodes.
//
// Upstream filters and scores hundreds of nodes for each pod, only to throw all
// but one away. A node cannot win, whatever the plugins' weights, if another that
// fits is at least as good by every score. So we go through a sample of the
// nodes, ask each plugin for its raw score, and filter only a node that nothing
// has beaten yet. Upstream then ranks the handful that remain.
//
// When that finds no node, upstream searches as it always does. So a pod never
// waits while a node fits it, and preemption sees every node.
package shortlist

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Size says how widely to look.
type Size struct {
	// MinNodes is the smallest cluster in which a shortlist is made.
	MinNodes int
	// Sample is how many of the nodes that fit a pod are compared.
	Sample int
}

// DefaultSize leaves to upstream the clusters that it searches whole. Upstream's own sample is
// 100 to 750 nodes, and the benchmark scheduling-quality compares ours with one of 500.
var DefaultSize = Size{MinNodes: 100, Sample: 300}

// Install makes a scheduler that has not started try a shortlist first. An extender
// wants to see every node, and a profile with percentageOfNodesToScore has said how
// many to rank, so those are left alone.
func Install(ctx context.Context, s *scheduler.Scheduler, size Size) {
	searches := map[string]*search{}
	for name, profile := range s.Profiles {
		if percentage := profile.PercentageOfNodesToScore(); len(s.Extenders) > 0 || percentage != nil && *percentage != 0 {
			continue
		}
		scorers, err := scorersOf(ctx, profile)
		if err != nil {
			klog.FromContext(ctx).Info("Ranking nodes with no shortlist, which is slower", "profile", name, "cause", err)
			continue
		}
		searches[name] = &search{Size: size, profile: profile, scorers: scorers}
	}
	upstream := s.SchedulePod
	s.SchedulePod = func(ctx context.Context, profile framework.Framework, cycle fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		search := searches[profile.ProfileName()]
		if search == nil || !suits(pod.Pod) {
			return upstream(ctx, profile, cycle, pod)
		}
		n := &narrowing{Framework: profile, search: search}
		result, err := upstream(ctx, n, cycle, pod)
		// A report may have come between our look at a node and upstream's.
		if _, refused := errors.AsType[*framework.FitError](err); refused && n.narrowed {
			return upstream(ctx, profile, cycle, pod)
		}
		return result, err
	}
}

// suits is false for a pod whose best node the raw scores cannot tell.
func suits(pod *corev1.Pod) bool {
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		// A node that lacks the label gets the best raw score, and then the worst mark.
		if constraint.WhenUnsatisfiable == corev1.ScheduleAnyway {
			return false
		}
	}
	return pod.Status.NominatedNodeName == "" && pod.Spec.SchedulingGroup == nil && len(pod.Spec.ResourceClaims) == 0
}

// narrowing is a profile for one cycle, whose PreFilter leaves only the shortlist.
type narrowing struct {
	framework.Framework
	search   *search
	narrowed bool
}

func (n *narrowing) RunPreFilterPlugins(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	result, status, refusing := n.Framework.RunPreFilterPlugins(ctx, cycle, pod)
	if status.IsSuccess() && result.AllNodes() {
		if names := n.search.run(ctx, cycle, pod); len(names) > 0 {
			result, n.narrowed = &fwk.PreFilterResult{NodeNames: names}, true
		}
	}
	return result, status, refusing
}

// RunPreScorePlugins does not repeat what the search has run, which may count all pods.
func (n *narrowing) RunPreScorePlugins(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	if n.narrowed {
		return nil
	}
	return n.Framework.RunPreScorePlugins(ctx, cycle, pod, nodes)
}
