// Package diskheadroom is the scheduler plugin that puts a pod only where the
// disk really has room for it, by the agents' measurements less what has been
// promised and not yet written.
package diskheadroom

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/plugins/internal/cyclestate"
	"kubestow.io/kubestow/plugins/internal/rejections"
)

// Name is the plugin's name in a scheduler profile.
const Name = "DiskHeadroom"

type plugin struct {
	handle fwk.Handle
	args   *config.DiskHeadroomArgs
	// poolOf gives the pool that a storage class provisions from.
	poolOf     map[string]string
	pods       corelisters.PodLister
	claims     corelisters.PersistentVolumeClaimLister
	tracker    *tracker
	rejections *prometheus.CounterVec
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
// serves share one ledger, as they share the disks.
func NewFactory(metrics prometheus.Registerer) frameworkruntime.PluginFactory {
	var shared *watcher
	counter := rejections.NewCounter(Name, reasons...)
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, ok := obj.(*config.DiskHeadroomArgs)
		if !ok {
			return nil, fmt.Errorf("got arguments of type %T; register DiskHeadroomArgs with config.AddToScheme", obj)
		}
		if err := args.Validate(); err != nil {
			return nil, err
		}
		if shared == nil {
			var err error
			if shared, err = startWatcher(ctx, handle, args.SurveyNamespace); err != nil {
				return nil, err
			}
			for _, c := range []prometheus.Collector{counter, collector{shared.tracker}} {
				if err := metrics.Register(c); err != nil {
					return nil, fmt.Errorf("registering metrics: %w", err)
				}
			}
		}
		if args.SurveyNamespace != shared.surveyor.namespace {
			return nil, fmt.Errorf("surveyNamespace: %q differs from an earlier profile's; write %q", args.SurveyNamespace, shared.surveyor.namespace)
		}
		shared.tracker.addSchedulerName(handle.ProfileName())

		poolOf := map[string]string{}
		for _, pool := range args.Pools {
			for _, class := range pool.StorageClasses {
				poolOf[class] = pool.Name
			}
		}
		return &plugin{
			handle:     handle,
			args:       args,
			poolOf:     poolOf,
			pods:       handle.SharedInformerFactory().Core().V1().Pods().Lister(),
			claims:     handle.SharedInformerFactory().Core().V1().PersistentVolumeClaims().Lister(),
			tracker:    shared.tracker,
			rejections: counter,
		}, nil
	}
}

func (*plugin) Name() string { return Name }

// Reserve opens the pod's promises before the next pod is considered.
func (p *plugin) Reserve(_ context.Context, cycle fwk.CycleState, pod *corev1.Pod, node string) *fwk.Status {
	if s := stateKey.Read(cycle); s != nil {
		p.tracker.reserve(pod, node, s.claims)
	}
	return nil
}

// Unreserve frees the share of a pod that was not bound.
func (p *plugin) Unreserve(_ context.Context, cycle fwk.CycleState, pod *corev1.Pod, _ string) {
	if s := stateKey.Read(cycle); s != nil {
		p.tracker.change(func(l *headroom.Ledger) { l.Unreserve(pod.UID, s.claims) })
	}
}

const stateKey cyclestate.Key[*state] = Name

// state exists in the cycles of pods that need room.
type state struct {
	*waiter
	// claims are those that get their node with this pod.
	claims []headroom.Claim
	// others is, by node, what nominated pods add and preemption victims take off.
	others map[string][]podintent.PoolBytes
}

func (s *state) Clone() fwk.StateData {
	clone := *s
	clone.others = make(map[string][]podintent.PoolBytes, len(s.others))
	for node, amounts := range s.others {
		clone.others[node] = amounts[:len(amounts):len(amounts)] // The first append copies.
	}
	return &clone
}
