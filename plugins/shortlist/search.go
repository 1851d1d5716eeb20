package shortlist

import (
	"context"
	"math/rand/v2"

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

// A search makes the shortlists of one profile.
type search struct {
	Size
	profile framework.Framework
	scorers []scorer
	// random picks where to start. Of equal nodes the first is kept, and pods must not all get the same.
	random *rand.Rand
}

// run follows PreFilter. It returns no node if upstream should search, and so also
// after an error, which upstream will meet again and report.
func (s *search) run(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod) sets.Set[string] {
	nodes, err := s.profile.SnapshotSharedLister().NodeInfos().List()
	if err != nil || len(nodes) < s.MinNodes {
		return nil
	}
	var (
		r               *rating
		best            unbeaten
		passed, refused int
	)
	start := s.random.IntN(len(nodes))
	// Of the nodes that were not filtered, as many are taken to fit as of those that were.
	for seen := 0; seen < len(nodes) && seen*passed <= s.Sample*(passed+refused); seen++ {
		node := nodes[(start+seen)%len(nodes)]
		if r != nil && best.beat(r.merits(ctx, node)) {
			continue
		}
		if status := s.profile.RunFilterPluginsWithNominatedPods(ctx, cycle, pod, node); !status.IsSuccess() {
			if refused++; !status.IsRejected() || refused > firstRefusals+refusalsPerPass*passed {
				return nil
			}
			continue
		}
		passed++
		// PreScore may be dear, and a pod that fits nowhere has no use for it.
		if r == nil {
			if !s.profile.RunPreScorePlugins(ctx, cycle, pod, nodes).IsSuccess() {
				return nil
			}
			r = newRating(s.scorers, cycle, pod)
		}
		if best = best.with(node.Node().Name, r.merits(ctx, node)); !r.complete(ctx, node) {
			return nil
		}
	}
	names := make(sets.Set[string], len(best))
	for _, c := range best {
		names.Insert(c.name)
	}
	return names
}

// A rating gives one pod's merits of nodes.
type rating struct {
	cycle         fwk.CycleState
	pod           *corev1.Pod
	before, after []scorer
	buffer        []int64
	failed        bool
}

// newRating follows PreScore, which tells the plugins that have nothing to say.
func newRating(scorers []scorer, cycle fwk.CycleState, pod *corev1.Pod) *rating {
	r := &rating{cycle: cycle, pod: pod}
	for _, s := range scorers {
		switch {
		case cycle.GetSkipScorePlugins().Has(s.Name()):
		case s.meaning == afterFilter:
			r.after = append(r.after, s)
		default:
			r.before = append(r.before, s)
		}
	}
	r.buffer = make([]int64, len(r.before))
	return r
}

// merits are valid until the next call.
func (r *rating) merits(ctx context.Context, node fwk.NodeInfo) []int64 {
	for i, s := range r.before {
		score, status := s.Score(ctx, r.cycle, r.pod, node)
		if s.meaning == lessIsBetter {
			score = -score
		}
		r.buffer[i], r.failed = score, r.failed || !status.IsSuccess()
	}
	return r.buffer
}

// complete reports whether the merits are all that sets apart a node which has passed the filters.
func (r *rating) complete(ctx context.Context, node fwk.NodeInfo) bool {
	for _, s := range r.after {
		if score, status := s.Score(ctx, r.cycle, r.pod, node); score != 0 || !status.IsSuccess() {
			return false
		}
	}
	return !r.failed
}
