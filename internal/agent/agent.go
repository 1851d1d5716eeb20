// Package agent measures one node's pools (package measure), keeps its copies of
// Datasets (package copies), and publishes both as its NodeDisk. Beside that,
// it sends the node's heartbeat (package heartbeat).
//
// It works in rounds. A round notes how far the watches have got, then measures
// written bytes, then free space, and writes a report if there is a reason to.
// That order is what lets a scheduler trust a report without trusting a clock.
package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/agent/heartbeat"
	"kubestow.io/kubestow/internal/agent/measure"
)

const (
	// Events within this time after a round share the next one.
	minRoundGap = time.Second
	// The first report waits this long for the watches. Without them no scheduler would trust it.
	syncPatience = 10 * time.Second
)

// Options configure an Agent.
type Options struct {
	API      *rest.Config
	NodeName string
	// Namespace has the survey Lease and the heartbeat.
	Namespace string
	// PodName and PodUID are the agent's own, if it runs in a pod.
	PodName, PodUID string
	// HostRoot is the directory under which the node's paths are found.
	HostRoot string
	Pools    []config.Pool

	// Checking paces the checks of Datasets' copies.
	Checking copies.Checking

	KubeletSummary     bool
	KubeletInsecureTLS bool
}

// Agent reports one node's disks.
type Agent struct {
	options   Options
	client    *client
	registry  *prometheus.Registry
	wake      wakeUp
	pods      *podStore
	survey    *surveyStore
	measurer  *measure.Measurer
	publisher *publisher
	heartbeat *heartbeat.Sender
	node      *nodeStore
	// keeper is nil without a pool "data".
	keeper *copies.Keeper

	lastRound atomic.Pointer[time.Time]
	// problems are those that were last logged.
	problems []v1alpha1.PoolProblem
}

// New prepares an agent. It writes nothing, and does not touch the network.
func New(o Options) (*Agent, error) {
	c, err := newClient(o.API)
	if err != nil {
		return nil, fmt.Errorf("set up the API client: %w", err)
	}
	a := &Agent{options: o, client: c, registry: prometheus.NewRegistry(), wake: make(wakeUp, 1)}
	a.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if a.heartbeat, err = heartbeat.New(o.API, heartbeat.Options{Namespace: o.Namespace, NodeName: o.NodeName, PodName: o.PodName, PodUID: types.UID(o.PodUID)}); err != nil {
		return nil, fmt.Errorf("set up the heartbeat: %w", err)
	}
	a.pods = &podStore{progress: progress{wake: a.wake}}
	a.survey = &surveyStore{progress{wake: a.wake}}
	a.node = &nodeStore{RemovalCheck: copies.RemovalCheck{API: c, NodeName: o.NodeName}, pods: a.pods, changed: func() {}}
	a.publisher = newPublisher(c, o.NodeName, a.registry)
	a.lastRound.Store(new(time.Now()))

	nodePool, hasNodePool := config.Find(o.Pools, v1alpha1.NodePool)
	measuring := measure.Options{HostRoot: o.HostRoot, Pools: o.Pools, API: c, Pods: a.pods.list, Images: a.node.listImages}
	// The summary counts logs and layers, which are outside a cap on kubelet's directory.
	if o.KubeletSummary && hasNodePool && !nodePool.Capped() {
		getNode := func(ctx context.Context) (*corev1.Node, error) { return c.node(ctx, o.NodeName) }
		if measuring.Kubelet, err = measure.NewKubelet(o.API, o.KubeletInsecureTLS, getNode); err != nil {
			return nil, fmt.Errorf("set up the kubelet client: %w", err)
		}
	}
	a.measurer = measure.New(measuring, a.registry)

	if data, ok := config.Find(o.Pools, v1alpha1.DataPool); ok {
		if hasNodePool {
			a.node.PodsDir = filepath.Join(o.HostRoot, nodePool.Path, measure.PodsDir)
		}
		a.keeper = copies.NewKeeper(filepath.Join(o.HostRoot, data.Path), a.node, o.Checking, a.registry, a.wake.signal)
		a.node.changed = a.keeper.Wake
	}
	return a, nil
}

// Run reports until ctx ends. It keeps trying through every failure.
func (a *Agent) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	follow := func(name string, objects cache.ListerWatcher, example runtime.Object, store cache.ReflectorStore) {
		group.Go(func() { cache.NewNamedReflector(name, objects, example, store, 0).RunWithContext(ctx) })
	}
	follow("pods", a.client.livePods(a.options.NodeName), &corev1.Pod{}, &safePodStore{podStore: a.pods, want: a.heartbeat.Want})
	group.Go(func() { a.heartbeat.Run(ctx) })
	follow("survey", a.client.survey(a.options.Namespace), &coordinationv1.Lease{}, a.survey)
	follow("node", a.client.ownNode(a.options.NodeName), &corev1.Node{}, a.node)
	group.Go(func() { a.measurer.Run(ctx) })
	if a.keeper != nil {
		group.Go(func() { a.keeper.Run(ctx) })
	}
	// On a timeout the reflectors have logged why, and a report still serves people.
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, syncPatience, true, func(context.Context) (bool, error) {
		seen := a.progress().Seen
		return seen.Pods != "" && seen.Survey != "" && (a.keeper == nil || a.keeper.HasLooked()), nil
	})
	for ctx.Err() == nil {
		progress := a.progress()
		report := a.measurer.Round(ctx, progress, a.knownCopies())
		if ctx.Err() != nil {
			return
		}
		a.logProblems(ctx, report.Status.Problems)
		a.publisher.offer(ctx, report, progress)
		a.lastRound.Store(new(time.Now()))
		pause(ctx, minRoundGap, nil)
		pause(ctx, measure.RoundInterval-minRoundGap, a.wake)
	}
}

func (a *Agent) progress() measure.Progress {
	var p measure.Progress
	p.Seen.Pods, p.Awaited.Pods = a.pods.versions()
	p.Seen.Survey, p.Awaited.Survey = a.survey.versions()
	return p
}

// knownCopies returns nil while nothing is known.
func (a *Agent) knownCopies() *measure.Copies {
	if a.keeper == nil {
		return nil
	}
	found, known := a.keeper.Copies()
	if !known {
		return nil
	}
	data, _ := config.Find(a.options.Pools, v1alpha1.DataPool)
	return &measure.Copies{PoolPath: data.Path, Found: found}
}

func (a *Agent) logProblems(ctx context.Context, problems []v1alpha1.PoolProblem) {
	for _, problem := range problems {
		if !slices.Contains(a.problems, problem) {
			klog.FromContext(ctx).Error(nil, "Cannot measure a pool; it takes no pods", "pool", problem.Pool, "cause", problem.Message)
		}
	}
	for _, old := range a.problems {
		if !slices.ContainsFunc(problems, func(p v1alpha1.PoolProblem) bool { return p.Pool == old.Pool }) {
			klog.FromContext(ctx).Info("A pool can be measured again", "pool", old.Pool)
		}
	}
	a.problems = problems
}

// wakeUp asks for an early round.
type wakeUp chan struct{}

func (w wakeUp) signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}

func pause(ctx context.Context, d time.Duration, wake wakeUp) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}
