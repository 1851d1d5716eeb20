package cycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// Usage is what a scheduler's binary took to place the new pods.
type Usage struct {
	Pace
	// LoadedMiB is its peak resident set before the first binding, and PeakMiB after the last.
	LoadedMiB, PeakMiB float64
	// Reports is how many the nodes wrote meanwhile.
	Reports int64
}

// A liveScheduler is one side of the comparison through the API server.
type liveScheduler struct {
	program string
	// profiles replace the chart's, if there are any. The rest of the configuration is shared.
	profiles  []configv1.KubeSchedulerProfile
	constrain Constraint
	// prepare, if not nil, runs once the scheduler has loaded the cluster.
	prepare func(context.Context) error
}

// OurBinary runs stow-scheduler, on pods that each have a replica group and a disk need.
func (c *Cluster) OurBinary(ctx context.Context) (Usage, error) {
	usage, placed, err := c.measure(ctx, liveScheduler{program: "stow-scheduler", constrain: groupAndDisk, prepare: c.answerSurvey})
	return usage, errors.Join(err, placed.checkDisks(c.shape))
}

// StockBinary runs kube-scheduler's default profile, on pods with required anti-affinity.
func (c *Cluster) StockBinary(ctx context.Context) (Usage, error) {
	// The default name is taken by the control plane's own scheduler.
	profiles := []configv1.KubeSchedulerProfile{{SchedulerName: new("stock")}}
	usage, _, err := c.measure(ctx, liveScheduler{program: "kube-scheduler", profiles: profiles, constrain: AntiAffinity})
	return usage, err
}

func (c *Cluster) measure(ctx context.Context, s liveScheduler) (Usage, placements, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("gave up after %s", trialTimeout))
	defer cancel()
	config, err := c.configFor(s)
	if err != nil {
		return Usage{}, nil, err
	}
	name := *config.Profiles[0].SchedulerName
	pending := newPods(c.shape, name, s.constrain)
	if err := c.replacePods(ctx, pending); err != nil {
		return Usage{}, nil, err
	}
	usage, placed, err := c.place(ctx, s, config)
	if err != nil {
		return Usage{}, nil, errors.Join(err, c.controlPlane.Err())
	}
	return usage, placed, errors.Join(placed.checkBound(pending), placed.checkSpread(c.shape, pending))
}

func (c *Cluster) configFor(s liveScheduler) (*configv1.KubeSchedulerConfiguration, error) {
	config := &configv1.KubeSchedulerConfiguration{}
	if err := yaml.UnmarshalStrict([]byte(c.config), config); err != nil {
		return nil, fmt.Errorf("reading the scheduler's configuration: %w", err)
	}
	config.ClientConnection.Kubeconfig = c.kubeconfig()
	// A busy machine must not cost a scheduler its lease.
	config.LeaderElection.LeaseDuration.Duration, config.LeaderElection.RenewDeadline.Duration = 2*time.Hour, time.Hour
	if s.profiles != nil {
		config.Profiles = s.profiles
	}
	return config, nil
}

// replacePods deletes what the last scheduler left, and creates the pods for the next.
func (c *Cluster) replacePods(ctx context.Context, pending []corev1.Pod) error {
	if err := errors.Join(
		inParallel(ctx, len(c.created), func(ctx context.Context, i int) error {
			return c.client.Delete(ctx, &c.created[i], client.GracePeriodSeconds(0))
		}),
		c.client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(systemNamespace)),
	); err != nil {
		return err
	}
	c.created = pending
	return inParallel(ctx, len(pending), func(ctx context.Context, i int) error {
		_, err := c.createPod(ctx, *pending[i].DeepCopy())
		return err
	})
}

// BareClient is the rate at which the API server takes bindings that need no deciding, while the nodes report.
func (c *Cluster) BareClient(ctx context.Context) (podsPerSecond float64, err error) {
	if err := c.replacePods(ctx, newPods(c.shape, "nobody", groupAndDisk)); err != nil {
		return 0, err
	}
	start, stopReporting := time.Now(), c.keepReporting(ctx)
	err = inParallel(ctx, len(c.created), func(ctx context.Context, i int) error {
		pod := &c.created[i]
		return c.client.SubResource("binding").Create(ctx, pod, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: nodeName(i % c.shape.Nodes)},
		})
	})
	return float64(len(c.created)) / time.Since(start).Seconds(), errors.Join(err, stopReporting())
}

// place starts the scheduler as a standby, so that it has every pod queued when it gets the lease.
func (c *Cluster) place(ctx context.Context, s liveScheduler, config *configv1.KubeSchedulerConfiguration) (Usage, placements, error) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.LeaderElection.ResourceNamespace, Name: config.LeaderElection.ResourceName},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("bench"), LeaseDurationSeconds: new(int32(2 * trialTimeout / time.Second))},
	}
	if err := c.client.Create(ctx, lease); err != nil {
		return Usage{}, nil, err
	}
	var ports process.Ports
	defer ports.Release()
	port, err := ports.Reserve(controlplane.Loopback)
	if err != nil {
		return Usage{}, nil, err
	}
	scheduler, err := c.startBinary(ctx, s.program, config, port)
	if err != nil {
		return Usage{}, nil, err
	}
	defer scheduler.Kill()
	if s.prepare != nil {
		if err := s.prepare(ctx); err != nil {
			return Usage{}, nil, err
		}
	}
	cpuBefore, cpuErr := scheduler.cpu(ctx)
	loaded, peakErr := scheduler.peakResidentMiB()
	if err := errors.Join(cpuErr, peakErr); err != nil {
		return Usage{}, nil, err
	}

	sequence := c.sequence.Load()
	stopReporting := c.keepReporting(ctx)
	placed, elapsed, err := c.timeBindings(ctx, scheduler, lease)
	if err := errors.Join(err, stopReporting()); err != nil {
		return Usage{}, nil, err
	}
	cpuAfter, cpuErr := scheduler.cpu(ctx)
	peak, peakErr := scheduler.peakResidentMiB()
	usage := Usage{Pace: paceOf(newPodCount-1, elapsed, cpuAfter-cpuBefore), LoadedMiB: loaded, PeakMiB: peak, Reports: c.sequence.Load() - sequence}
	return usage, placed, errors.Join(cpuErr, peakErr)
}

// timeBindings gives up the lease, and returns the time from the first binding to the last.
func (c *Cluster) timeBindings(ctx context.Context, scheduler *binary, lease *coordinationv1.Lease) (placements, time.Duration, error) {
	var pods corev1.PodList
	if err := c.client.List(ctx, &pods, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return nil, 0, err
	}
	// The API server ends a watch that a burst of changes outruns.
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, pods.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.client.Watch(ctx, &corev1.PodList{}, client.InNamespace(namespace), &client.ListOptions{Raw: &options})
		},
	})
	if err != nil {
		return nil, 0, err
	}
	defer changes.Stop()
	if err := c.client.Delete(ctx, lease); err != nil {
		return nil, 0, err
	}

	placed := placements{}
	var first time.Time
	for len(placed) < newPodCount {
		select {
		case change := <-changes.ResultChan():
			pod, ok := change.Object.(*corev1.Pod)
			if !ok {
				return nil, 0, errors.Join(fmt.Errorf("the watch ended after %d bindings: %v", len(placed), change.Object), context.Cause(ctx))
			}
			if pod.Spec.NodeName == "" {
				return nil, 0, fmt.Errorf("%s was not placed at its first attempt: %v", pod.Name, pod.Status.Conditions)
			}
			if len(placed) == 0 {
				first = time.Now()
			}
			placed[pod.Name] = pod.Spec.NodeName
		case <-time.After(settleTimeout):
			return nil, 0, errors.Join(fmt.Errorf("nothing happened for %s after %d bindings", settleTimeout, len(placed)), scheduler.Err())
		}
	}
	return placed, time.Since(first), nil
}
