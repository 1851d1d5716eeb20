package shortlist

import (
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// nodesPerTask is enough work to be worth a goroutine.
const nodesPerTask = 64

// A rating gives one pod's merits of nodes.
type rating struct {
	cycle         fwk.CycleState
	pod           *corev1.Pod
	before, after []scorer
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
	return r
}

// merits has a row for each of count nodes. It is not ok if a plugin failed.
func (r *rating) merits(ctx context.Context, parallel fwk.Parallelizer, count int, node func(int) fwk.NodeInfo) (rows [][]int64, ok bool) {
	if len(r.before) == 0 {
		return nil, false
	}
	rows = slices.AppendSeq(make([][]int64, 0, count), slices.Chunk(make([]int64, count*len(r.before)), len(r.before)))
	var failed atomic.Bool
	parallel.Until(ctx, (count+nodesPerTask-1)/nodesPerTask, func(task int) {
		for column, s := range r.before {
			for i := task * nodesPerTask; i < min(count, (task+1)*nodesPerTask); i++ {
				score, status := s.Score(ctx, r.cycle, r.pod, node(i))
				if !status.IsSuccess() {
					failed.Store(true)
				} else if s.meaning == lessIsBetter {
					score = -score
				}
				rows[i][column] = score
			}
		}
	}, metrics.Score)
	return rows, !failed.Load()
}

// complete reports whether the merits are all that sets apart a node which has passed the filters.
func (r *rating) complete(ctx context.Context, node fwk.NodeInfo) bool {
	return !slices.ContainsFunc(r.after, func(s scorer) bool {
		score, status := s.Score(ctx, r.cycle, r.pod, node)
		return score != 0 || !status.IsSuccess()
	})
}
