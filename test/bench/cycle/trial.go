package cycle

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kubestow.io/kubestow/plugins/shortlist"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	trialTimeout = 15 * time.Minute
	// settleTimeout bounds each wait that comes before the timed part.
	settleTimeout = 2 * time.Minute
)

// A trial is one fresh scheduler and the workload that it is to place.
type trial struct {
	*workload
	api       *fakeAPI
	scheduler *scheduler.Scheduler
	placed    placements
	// closeQueue is the only way to end a cycle's wait for a pod.
	closeQueue func()
	// refusal is why a pod last failed to be scheduled or bound.
	refusal atomic.Pointer[error]
}

// A Pace is how fast a scheduler placed the new pods.
type Pace struct {
	PodsPerSecond float64
	// CPUPerPod depends less on what else the machine is doing.
	CPUPerPod time.Duration
}

func paceOf(pods int, elapsed, cpu time.Duration) Pace {
	return Pace{PodsPerSecond: float64(pods) / elapsed.Seconds(), CPUPerPod: cpu / time.Duration(pods)}
}

// A setup is one scheduler, and what its pods ask of it.
type setup struct {
	// config is the text of the configuration file.
	config    string
	options   []scheduler.Option
	shortlist bool
	constrain Constraint
	// around, if not nil, is called with the timed part.
	around func(timed func() error) error
}

// measure runs a scheduler on a fresh workload.
func measure(ctx context.Context, shape Shape, s setup) (pace Pace, _ placements, _ error) {
	var c schedulerconfig.KubeSchedulerConfiguration
	if _, _, err := scheme.Codecs.UniversalDecoder().Decode([]byte(s.config), nil, &c); err != nil {
		return Pace{}, nil, fmt.Errorf("reading the scheduler's configuration: %w", err)
	}
	w := newWorkload(shape, c.Profiles[0].SchedulerName, s.constrain)
	t := &trial{workload: w, api: newFakeAPI(w), placed: placements{}}

	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("gave up after %s", trialTimeout))
	defer cancel()
	if err := t.start(ctx, append(s.options,
		scheduler.WithProfiles(c.Profiles...),
		scheduler.WithParallelism(c.Parallelism),
		scheduler.WithPercentageOfNodesToScore(c.PercentageOfNodesToScore),
	)); err != nil {
		return Pace{}, nil, err
	}
	if s.shortlist {
		shortlist.Install(ctx, t.scheduler, shortlist.DefaultSize)
	}
	if err := t.warmUp(ctx); err != nil {
		return Pace{}, nil, err
	}
	count, err := t.enqueueRest(ctx)
	if err != nil {
		return Pace{}, nil, err
	}

	runtime.GC() // The garbage of the set-up, and of earlier trials, is not this one's to collect.
	if s.around == nil {
		s.around = func(timed func() error) error { return timed() }
	}
	if err := s.around(func() error {
		start, cpu := time.Now(), process.OwnCPU()
		err := t.place(ctx, count)
		pace = paceOf(count, time.Since(start), process.OwnCPU()-cpu)
		return err
	}); err != nil {
		return Pace{}, nil, err
	}
	err = t.placed.checkBound(t.pending)
	if err == nil && s.constrain != nil {
		err = t.placed.checkSpread(shape, t.pending)
	}
	return pace, t.placed, err
}

// start does what Scheduler.Run does, but leaves the cycles to the caller. Everything ends with ctx.
func (t *trial) start(ctx context.Context, options []scheduler.Option) error {
	informers := scheduler.NewInformerFactory(t.api, 0, nil)
	s, err := scheduler.New(ctx, t.api, informers, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }, options...)
	if err != nil {
		return err
	}
	t.scheduler = s
	requeue := s.FailureHandler
	s.FailureHandler = func(ctx context.Context, f framework.Framework, pod *framework.QueuedPodInfo, status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time) {
		t.refusal.Store(new(fmt.Errorf("%s was not placed: %w", pod.Pod.Name, status.AsError())))
		requeue(ctx, f, pod, status, nominating, start)
	}

	logger := klog.FromContext(ctx)
	s.SchedulingQueue.Run(logger)
	t.closeQueue = sync.OnceFunc(s.SchedulingQueue.Close)
	context.AfterFunc(ctx, t.closeQueue)
	if s.APIDispatcher != nil {
		s.APIDispatcher.Run(logger)
		context.AfterFunc(ctx, s.APIDispatcher.Close)
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	return s.WaitForHandlersSync(ctx)
}

// warmUp places the first pod, whose cycle copies the whole cluster into the
// snapshot. It may take several, as DiskHeadroom trusts no disk before its survey.
func (t *trial) warmUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, settleTimeout, fmt.Errorf("gave up after %s", settleTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, t.closeQueue)()

	t.api.createPods(t.pending[:1])
	var last error
	for {
		t.scheduler.ScheduleOne(ctx)
		refusal := t.refusal.Swap(nil)
		if refusal == nil {
			if err := t.api.awaitBindings(ctx, 1, t.placed); err != nil {
				return errors.Join(err, last)
			}
			return nil
		}
		last = *refusal
	}
}

func (t *trial) enqueueRest(ctx context.Context) (count int, err error) {
	rest := t.pending[1:]
	t.api.createPods(rest)
	return len(rest), process.Poll(ctx, settleTimeout, func(context.Context) error {
		if queued := len(t.scheduler.SchedulingQueue.PodsInActiveQ()); queued != len(rest) {
			return fmt.Errorf("%d of %d pods are queued", queued, len(rest))
		}
		return nil
	})
}

// place runs one cycle for each queued pod, as all of them fit, and waits for the bindings.
func (t *trial) place(ctx context.Context, count int) error {
	for range count {
		t.scheduler.ScheduleOne(ctx)
		if refusal := t.refusal.Load(); refusal != nil {
			return *refusal
		}
	}
	return t.api.awaitBindings(ctx, count, t.placed)
}
