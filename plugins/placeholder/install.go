// Package placeholder has the scheduler ask autoscalers for nodes. It notes why pods found
// no node, has package scaleup judge that, and keeps the placeholders and the pods' conditions to match.
package placeholder

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/internal/policy/scaleup"
)

// Options are what a scheduler gives its placeholders.
type Options struct {
	// Image is named by placeholders, and never run. Without one, what an earlier scheduler has left is only removed.
	Image     string
	Profiles  []schedulerconfig.KubeSchedulerProfile
	Config    *rest.Config
	Client    kubernetes.Interface
	Informers informers.SharedInformerFactory
	Events    events.EventRecorder
}

// Install makes a scheduler that has not started keep placeholders for as long as it leads.
// They are in the namespace that DiskHeadroom surveys, so without that plugin there are none.
func Install(ctx context.Context, s *scheduler.Scheduler, o Options) error {
	c := &controller{Options: o, poolOf: map[string]string{}, waiters: newWaiters(), histories: map[types.UID]scaleup.History{}}
	for _, profile := range o.Profiles {
		for _, plugin := range profile.PluginConfig {
			if args, ok := plugin.Args.(*config.DiskHeadroomArgs); ok {
				c.configure(args)
			}
		}
	}
	if c.namespace == "" {
		return nil
	}
	var err error
	if c.reader, err = newReader(o); err != nil {
		return err
	}

	// Only the leader takes pods from its queue.
	lead, next := sync.OnceFunc(func() { go c.run(ctx) }), s.NextEntity
	s.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		lead()
		return next(logger)
	}
	if o.Image == "" {
		return nil
	}
	schedule := s.SchedulePod
	s.SchedulePod = func(ctx context.Context, profile framework.Framework, cycle fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		result, err := schedule(ctx, profile, cycle, pod)
		if err == nil {
			c.waiters.note(pod.Pod, nil)
		} else if refusal, refused := errors.AsType[*framework.FitError](err); refused {
			if nodes, err := profile.SnapshotSharedLister().NodeInfos().List(); err == nil {
				if sighting, settled := sight(pod.Pod, cycle, nodes, refusal.Diagnosis.NodeToStatus); settled {
					c.waiters.note(pod.Pod, sighting)
				}
			}
		}
		return result, err
	}
	return nil
}

func (c *controller) configure(args *config.DiskHeadroomArgs) {
	c.namespace = args.SurveyNamespace
	for _, pool := range args.Pools {
		for _, class := range pool.StorageClasses {
			c.poolOf[class] = pool.Name
		}
	}
}
