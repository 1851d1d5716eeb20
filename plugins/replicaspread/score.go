package replicaspread

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// scoreState has the penalties that the pods of the family give to nodes and to domains.
type scoreState struct {
	grouped bool
	byNode  map[string]int64
	// byLabel goes by the value of the node label, if there is one.
	label   string
	byLabel map[string]int64
}

// weights are the penalties for one pod on the node, and in its domain.
type weights struct{ node, domain int64 }

// For a group, the domain decides and the node breaks ties. Pods that are
// leaving break only the ties that remain, or a rollout would end uneven.
var (
	stayingWeights = weights{node: 1 << 24, domain: 1 << 36}
	leavingWeights = weights{node: 1, domain: 1 << 12}
)

func (s *scoreState) Clone() fwk.StateData { return s }

// spreadsByOwner leaves a pod with constraints of its own to PodTopologySpread.
func (p *plugin) spreadsByOwner(pod *corev1.Pod) bool {
	return p.spreadByOwner && len(pod.Spec.TopologySpreadConstraints) == 0 && familyOf(pod).owner != ""
}

// PreScore counts the pod's family, or skips a pod for which that tells no nodes apart.
func (p *plugin) PreScore(_ context.Context, cycle fwk.CycleState, pod *corev1.Pod, candidates []fwk.NodeInfo) *fwk.Status {
	spread, err := podintent.ParseSpread(&pod.ObjectMeta)
	if err != nil {
		return fwk.AsStatus(err)
	}
	s := &scoreState{grouped: spread.Group != "", label: spread.By}
	if !s.grouped && !p.spreadsByOwner(pod) {
		return fwk.NewStatus(fwk.Skip)
	}
	// With one slot in each domain and no other revision about, the filter has
	// left only domains without a member, which would all get the same score.
	if s.grouped && spread.Required && spread.MaxPerDomain == 1 && p.index.hasOnly(familyOf(pod), podintent.RevisionOf(pod)) {
		return fwk.NewStatus(fwk.Skip)
	}
	staying, leaving := p.index.stayingAndLeaving(familyOf(pod), podintent.RevisionOf(pod))
	w := stayingWeights
	if !s.grouped {
		// Among many nodes, sharing one is a rarer and worse thing than sharing a zone.
		s.label, w = corev1.LabelTopologyZone, weights{node: int64(100 * max(1, math.Log(float64(len(candidates)))/math.Log(4))), domain: 100}
	}
	s.byNode, s.byLabel = map[string]int64{}, map[string]int64{}
	var nodes fwk.NodeInfoLister
	if s.label != "" {
		nodes = p.handle.SnapshotSharedLister().NodeInfos()
	}
	s.add(staying, w, nodes)
	s.add(leaving, leavingWeights, nodes)
	scoreKey.Write(cycle, s)
	return nil
}

func (s *scoreState) add(counts map[string]int, w weights, nodes fwk.NodeInfoLister) {
	for name, count := range counts {
		s.byNode[name] += w.node * int64(count)
		if s.label == "" {
			continue
		}
		if node, err := nodes.Get(name); err == nil {
			if domain, ok := node.Node().Labels[s.label]; ok {
				s.byLabel[domain] += w.domain * int64(count)
			}
		}
	}
}

// unlabelled is the penalty of a node that lacks the label its group is spread by.
const unlabelled = math.MaxInt64 / (2 * fwk.MaxScore)

// Score returns a penalty, which NormalizeScore turns round.
func (p *plugin) Score(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	s, node := scoreKey.Read(cycle), info.Node()
	penalty := s.byNode[node.Name]
	if s.label == "" {
		return penalty, nil
	}
	domain, ok := node.Labels[s.label]
	if !ok && s.grouped {
		return unlabelled, nil
	}
	return penalty + s.byLabel[domain], nil
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions { return p }

// NormalizeScore gives the emptiest nodes full marks. A group's other nodes get
// a quarter at most, so that a roomier disk does not outvote a preferred spread.
func (p *plugin) NormalizeScore(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	var least, most int64 = unlabelled, 0
	for _, s := range scores {
		if s.Score != unlabelled {
			least, most = min(least, s.Score), max(most, s.Score)
		}
	}
	runnerUp := fwk.MaxScore
	if scoreKey.Read(cycle).grouped {
		runnerUp /= 4
	}
	for i := range scores {
		switch s := &scores[i].Score; *s {
		case unlabelled:
			*s = fwk.MinScore
		case least:
			*s = fwk.MaxScore
		default:
			*s = runnerUp * (most - *s) / (most - least)
		}
	}
	return nil
}
