package diskheadroom

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// PreScore skips a pod that needs no room.
func (p *plugin) PreScore(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	if stateKey.Read(cycle) == nil {
		return fwk.NewStatus(fwk.Skip)
	}
	return nil
}

// Score is the headroom that the pod would leave, in KiB. An unknown disk gets none.
func (p *plugin) Score(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	return max(0, p.fit(stateKey.Read(cycle), node.Node().Name).LeftBytes) >> 10, nil
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions { return p }

// NormalizeScore gives the node with the most headroom full marks.
func (*plugin) NormalizeScore(_ context.Context, _ fwk.CycleState, _ *corev1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	return helper.DefaultNormalizeScore(fwk.MaxScore, false, scores)
}
