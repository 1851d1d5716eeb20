package shortlist

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// We filter one node at a time, and upstream many at once. So a pod that few nodes
// fit is left to upstream, after this many refusals and so many more for each node that passed.
const (
	firstRefusals   = 32
	refusalsPerPass = 8
)

// stride is how far each sample moves on. Of equal nodes the first is kept, so no two
// pods may start alike, while an overlap finds most nodes still in the processor's cache.
const stride = 37

// A search makes the shortlists of one profile.
type search struct {
	Size
	profile framework.Framework
	scorers []scorer
	// start is where the last sample began.
	start int
}

// run follows PreFilter. It returns no node if upstream should search, and so also
// after an error, which upstream will meet again and report.
func (s *search) run(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod) sets.Set[string] {
	nodes, err := s.profile.SnapshotSharedLister().NodeInfos().List()
	if err != nil || len(nodes) == 0 || len(nodes) < s.MinNodes {
		return nil
	}
	s.start = (s.start + stride) % len(nodes)
	seen := 0
	next := func(i int) fwk.NodeInfo { return nodes[(s.start+seen+i)%len(nodes)] }
	f := &filter{profile: s.profile, cycle: cycle, pod: pod}
	// PreScore may be dear, and a pod that fits nowhere has no use for it.
	for !f.passes(ctx, next(0)) {
		if seen++; seen == len(nodes) || f.hopeless() {
			return nil
		}
	}
	if !s.profile.RunPreScorePlugins(ctx, cycle, pod, nodes).IsSuccess() {
		return nil
	}
	r := newRating(s.scorers, cycle, pod)

	var best unbeaten
	for count := s.Sample; count > 0 && seen < len(nodes); count = f.nodesFor(s.Sample) - seen {
		merits, ok := r.merits(ctx, s.profile.Parallelizer(), min(count, len(nodes)-seen), next)
		if !ok {
			return nil
		}
		for i, merits := range merits {
			switch node := next(i); {
			case best.beat(merits):
			case f.passes(ctx, node):
				if best = best.with(node.Node().Name, merits); !r.complete(ctx, node) {
					return nil
				}
			case f.hopeless():
				return nil
			}
		}
		seen += len(merits)
	}
	return best.names()
}

// A filter runs the profile's filters for one pod, and counts the outcomes.
type filter struct {
	profile         framework.Framework
	cycle           fwk.CycleState
	pod             *corev1.Pod
	passed, refused int
	failed          bool
}

func (f *filter) passes(ctx context.Context, node fwk.NodeInfo) bool {
	status := f.profile.RunFilterPluginsWithNominatedPods(ctx, f.cycle, f.pod, node)
	if status.IsSuccess() {
		f.passed++
		return true
	}
	f.refused++
	f.failed = f.failed || !status.IsRejected()
	return false
}

func (f *filter) hopeless() bool {
	return f.failed || f.refused > firstRefusals+refusalsPerPass*f.passed
}

// nodesFor estimates among how many nodes that many fit, from those that were filtered.
func (f *filter) nodesFor(fitting int) int { return fitting * (f.passed + f.refused) / f.passed }
