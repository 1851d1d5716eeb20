// Package replicaspread is the scheduler plugin that keeps the replicas of one
// thing in different domains: nodes, or the values of a node label. Unlike pod
// anti-affinity, its cost depends on the size of the group, not of the cluster.
package replicaspread

import (
	"context"
	"fmt"
	"maps"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/plugins/internal/cyclestate"
	"kubestow.io/kubestow/plugins/internal/rejections"
)

// Name is the plugin's name in a scheduler profile.
const Name = "ReplicaSpread"

const (
	filterKey cyclestate.Key[*filterState] = Name + "/filter"
	scoreKey  cyclestate.Key[*scoreState]  = Name + "/score"
)

type plugin struct {
	handle        fwk.Handle
	spreadByOwner bool
	index         *index
	rejections    *prometheus.CounterVec
}

var (
	_ fwk.PreFilterPlugin     = (*plugin)(nil)
	_ fwk.PreFilterExtensions = (*plugin)(nil)
	_ fwk.FilterPlugin        = (*plugin)(nil)
	_ fwk.PostFilterPlugin    = (*plugin)(nil)
	_ fwk.PreScorePlugin      = (*plugin)(nil)
	_ fwk.ScorePlugin         = (*plugin)(nil)
	_ fwk.ReservePlugin       = (*plugin)(nil)
	_ fwk.EnqueueExtensions   = (*plugin)(nil)
)

// NewFactory returns the plugin's factory for one scheduler. The profiles it
// serves share one index, as a group may span them.
func NewFactory(metrics prometheus.Registerer) frameworkruntime.PluginFactory {
	var shared *index
	counter := rejections.NewCounter(Name, reasonDomainFull, reasonNoLabel, reasonInvalidPod)
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, ok := obj.(*config.ReplicaSpreadArgs)
		if !ok {
			return nil, fmt.Errorf("got arguments of type %T; register ReplicaSpreadArgs with config.AddToScheme", obj)
		}
		if shared == nil {
			if err := metrics.Register(counter); err != nil {
				return nil, fmt.Errorf("registering metrics: %w", err)
			}
			shared = newIndex()
			go shared.follow(ctx, handle.SharedInformerFactory().Core().V1().Pods().Informer())
		}
		return &plugin{handle: handle, spreadByOwner: *args.SpreadByOwner, index: shared, rejections: counter}, nil
	}
}

func (x *index) follow(ctx context.Context, pods watch.Informer) {
	handler := watch.Handler(
		func(_, pod *corev1.Pod) { x.observe(pod) },
		func(pod *corev1.Pod, _ bool) { x.forget(pod.UID) })
	if watch.Fill(ctx, watch.Feed{Informer: pods, Handler: handler}) {
		close(x.filled)
	}
}

func (*plugin) Name() string { return Name }

// Reserve counts the pod before the next one is considered.
func (p *plugin) Reserve(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, node string) *fwk.Status {
	p.index.reserve(pod, node)
	return nil
}

// Unreserve frees the slot of a pod that was not bound.
func (p *plugin) Unreserve(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, _ string) {
	p.index.unreserve(pod.UID)
}

// filterState exists in the cycles of pods whose spread is required.
type filterState struct {
	rule
	// suspects are the nodes that may have a rival. It is shared by clones.
	suspects map[string]int
	// altered is set on preemption's copy of a node, which may have gained a rival.
	altered bool
	// rivals counts by domain, when the domains are the values of a label.
	rivals map[string]int
}

func (s *filterState) Clone() fwk.StateData {
	clone := *s
	clone.rivals = maps.Clone(s.rivals)
	return &clone
}
