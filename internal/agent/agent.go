// Package agent measures one node's pools, keeps its copies of Datasets, and
// publishes both as its NodeDisk.
//
// It works in rounds. A round notes how far the watches have got, then measures
// written bytes, then free space, and writes a report if there is a reason to.
// That order is what lets a scheduler trust a report without trusting a clock.
package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/agent/disk"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	roundInterval = 2 * time.Second
	// Events within this time after a round share the next one.
	minRoundGap = time.Second
	// The first report waits this long for the watches. Without them no scheduler would trust it.
	syncPatience  = 10 * time.Second
	maxWriteDelay = 15 * time.Second

	// podsDir is all of kubelet's root that the chart mounts. The rest holds keys, and drivers' own mounts.
	podsDir = "pods"
)

// Options configure an Agent.
type Options struct {
	API      *rest.Config
	NodeName string
	// Namespace holds the survey Lease.
	Namespace string
	// HostRoot is the directory under which the node's paths are found.
	HostRoot string
	Pools    []config.Pool

	KubeletSummary     bool
	KubeletInsecureTLS bool
}

// Agent reports one node's disks.
type Agent struct {
	options   Options
	client    *client
	registry  *prometheus.Registry
	metrics   *metrics
	wake      chan struct{}
	pods      *podStore
	survey    *surveyStore
	meter     meter
	publisher *publisher
	kubelet   *kubelet // nil when its summary is not used
	node      *nodeStore
	keeper    *copies.Keeper // nil without a pool "data"

	// The slow sources run beside the rounds, which take their latest results.
	poolNames            atomic.Pointer[[]string]
	volumes              atomic.Pointer[map[string]string]
	mounted              atomic.Pointer[map[string]bool]
	summary              atomic.Pointer[map[types.UID]int64]
	lastRound, lastWrite atomic.Pointer[time.Time]

	// These belong to the rounds.
	written    *report
	problems   []v1alpha1.PoolProblem
	writeRetry time.Time
	writeDelay time.Duration
}

// New prepares an agent. It writes nothing, and does not touch the network.
func New(o Options) (*Agent, error) {
	c, err := newClient(o.API)
	if err != nil {
		return nil, fmt.Errorf("set up the API client: %w", err)
	}
	a := &Agent{options: o, client: c, registry: prometheus.NewRegistry(), wake: make(chan struct{}, 1)}
	a.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	a.metrics = newMetrics(a.registry)
	a.pods = &podStore{progress: progress{wake: a.wake}, pods: map[types.UID]livePod{}}
	a.survey = &surveyStore{progress{wake: a.wake}}
	a.meter = newMeter(o.HostRoot, o.Pools, disks{stat: disk.Stat, names: disk.Names, walk: disk.Walk}, a.metrics)
	for _, p := range a.meter {
		if p.pool.Name == v1alpha1.NodePool && disk.IsMount(p.dir, podsDir) {
			p.narrowTo(podsDir)
		}
	}
	a.publisher = &publisher{api: c, nodeName: o.NodeName}
	a.poolNames.Store(new([]string))
	a.volumes.Store(new(map[string]string))
	a.mounted.Store(new(map[string]bool))
	a.lastRound.Store(new(time.Now()))
	a.setUpCopies()

	// The summary counts logs and layers, which a cap on kubelet's directory does not hold.
	if o.KubeletSummary && slices.ContainsFunc(o.Pools, func(p config.Pool) bool { return p.Name == v1alpha1.NodePool && !p.Capped() }) {
		getNode := func(ctx context.Context) (*corev1.Node, error) { return c.node(ctx, o.NodeName) }
		if a.kubelet, err = newKubelet(o.API, o.KubeletInsecureTLS, getNode); err != nil {
			return nil, fmt.Errorf("set up the kubelet client: %w", err)
		}
	}
	return a, nil
}

// Run reports until ctx ends. It keeps trying through every failure.
func (a *Agent) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	pods := cache.NewNamedReflector("pods", a.client.livePods(a.options.NodeName), &corev1.Pod{}, a.pods, 0)
	survey := cache.NewNamedReflector("survey", a.client.survey(a.options.Namespace), &coordinationv1.Lease{}, a.survey, 0)
	group.Go(func() { pods.RunWithContext(ctx) })
	group.Go(func() { survey.RunWithContext(ctx) })
	group.Go(func() { a.followVolumes(ctx) })
	if a.kubelet != nil {
		group.Go(func() { a.followKubelet(ctx) })
	}
	if a.keeper != nil {
		node := cache.NewNamedReflector("node", a.client.ownNode(a.options.NodeName), &corev1.Node{}, a.node, 0)
		group.Go(func() { node.RunWithContext(ctx) })
		group.Go(func() { a.keeper.Run(ctx) })
	}
	// On a timeout the reflectors have logged why, and a report still serves people.
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, syncPatience, true, func(context.Context) (bool, error) {
		seen := a.demand().seen
		return seen.Pods != "" && seen.Survey != "" && (a.keeper == nil || a.keeper.HasLooked()), nil
	})
	for ctx.Err() == nil {
		a.round(ctx)
		a.lastRound.Store(new(time.Now()))
		pause(ctx, minRoundGap, nil)
		pause(ctx, roundInterval-minRoundGap, a.wake)
	}
}

func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}

func (a *Agent) demand() demand {
	var d demand
	d.seen.Pods, d.awaited.Pods = a.pods.versions()
	d.seen.Survey, d.awaited.Survey = a.survey.versions()
	return d
}

func (a *Agent) round(ctx context.Context) {
	d, pods, summary := a.demand(), a.pods.list(), a.summary.Load()
	targets := findTargets(a.options.Pools, pods, *a.volumes.Load())
	held := a.heldCopies()
	targets[v1alpha1.DataPool] = append(targets[v1alpha1.DataPool], copyTargets(held)...)
	if summary != nil {
		targets[v1alpha1.NodePool] = slices.DeleteFunc(targets[v1alpha1.NodePool], func(t target) bool { return t.pod != "" })
	}
	readings := a.meter.measure(ctx, d, targets)
	if ctx.Err() != nil {
		return
	}
	var names []string
	for _, r := range readings {
		names = append(names, r.names...)
		if summary != nil && r.pool.Name == v1alpha1.NodePool {
			creditSummary(r.written, pods, *summary)
		}
	}
	a.poolNames.Store(&names)
	next := compose(d.seen, readings)
	next.status.Datasets = describeCopies(held, next, pods, *a.mounted.Load())
	a.metrics.observe(next.status)
	a.logProblems(ctx, next.status)
	a.write(ctx, next, d)
}

func creditSummary(written map[owner]int64, pods []livePod, summary map[types.UID]int64) {
	for _, pod := range pods {
		if bytes := summary[pod.uid]; pod.hasNeed && bytes > 0 {
			written[owner{pool: v1alpha1.NodePool, pod: pod.uid}] = bytes
		}
	}
}

func (a *Agent) logProblems(ctx context.Context, status v1alpha1.NodeDiskStatus) {
	for _, problem := range status.Problems {
		if !slices.Contains(a.problems, problem) {
			klog.FromContext(ctx).Error(nil, "Cannot measure a pool; it takes no pods", "pool", problem.Pool, "cause", problem.Message)
		}
	}
	for _, problem := range a.problems {
		if !hasProblem(status, problem.Pool) {
			klog.FromContext(ctx).Info("A pool can be measured again", "pool", problem.Pool)
		}
	}
	a.problems = status.Problems
}

// write never repeats a failed report: a later round brings a fresher one.
func (a *Agent) write(ctx context.Context, next report, d demand) {
	var age time.Duration
	if at := a.lastWrite.Load(); at != nil {
		age = time.Since(*at)
	}
	why := reasonToWrite(a.written, age, next, d)
	if why == noReason && a.writeDelay > 0 {
		why = reasonChange // The write that failed may have been stored all the same.
	}
	if why == noReason || time.Now().Before(a.writeRetry) {
		return
	}
	next.status.MeasuredAt = metav1.Now()
	if err := a.publisher.publish(ctx, next.status); err != nil {
		if ctx.Err() == nil {
			a.writeDelay = min(max(2*a.writeDelay, minRoundGap/2), maxWriteDelay)
			a.writeRetry = time.Now().Add(wait.Jitter(a.writeDelay, 0.5))
			a.metrics.reportErrors.Inc()
			klog.FromContext(ctx).Error(err, "Cannot report; will try again", "node", a.options.NodeName)
		}
		return
	}
	a.written, a.writeDelay = &next, 0
	a.lastWrite.Store(new(time.Now()))
	a.metrics.reports.WithLabelValues(string(why)).Inc()
	a.metrics.lastReport.SetToCurrentTime()
	klog.FromContext(ctx).V(2).Info("Reported", "reason", why, "sequence", a.publisher.sequence, "pools", next.status.Summary)
}

func (a *Agent) followVolumes(ctx context.Context) {
	finder := volumeFinder{api: a.client, volumes: map[string]*lookup{}, inPool: func(p string) bool {
		_, _, ok := locate(a.options.Pools, p)
		return ok && !datasetdir.Holds(p)
	}}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		a.volumes.Store(new(finder.find(ctx, a.pods.list(), *a.poolNames.Load())))
		a.mounted.Store(new(finder.mounted))
	}, roundInterval)
}

func (a *Agent) followKubelet(ctx context.Context) {
	failing := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !slices.ContainsFunc(a.pods.list(), func(p livePod) bool { return p.hasNeed }) {
			a.summary.Store(nil)
			return
		}
		written, err := a.kubelet.written(ctx)
		if err == nil {
			a.summary.Store(&written)
			failing = false
			pause(ctx, summaryInterval-roundInterval, nil)
			return
		}
		a.summary.Store(nil)
		a.metrics.summaryErrors.Inc()
		if !failing && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot read kubelet's summary; walking emptyDir volumes instead. "+
				"If kubelet's certificate is self-signed, see --kubelet-insecure-tls")
		}
		failing = true
		pause(ctx, heartbeat, nil)
	}, roundInterval)
}
