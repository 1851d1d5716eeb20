// Package measure finds how much room a node's pools have and who has written to
// them, and says when that is worth a report. It only reads.
package measure

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/disk"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// RoundInterval is the longest time between two rounds.
const RoundInterval = 2 * time.Second

// PodsDir is all of kubelet's root that the chart mounts. The rest has keys, and drivers' own mounts.
const PodsDir = "pods"

// Options configure a Measurer.
type Options struct {
	// HostRoot is the directory under which the node's paths are found.
	HostRoot string
	Pools    []config.Pool
	API      API
	// Pods gives those of the node that have not ended.
	Pods func() []Pod
	// Images gives those in the Node's status.
	Images func() []corev1.ContainerImage
	// Kubelet is nil if its summary is not to be used.
	Kubelet *Kubelet
}

// A Measurer makes a Report in each round.
type Measurer struct {
	options Options
	metrics *metrics
	meter   meter
	// baselines belong to the rounds.
	baselines baselines

	// The slow sources run beside the rounds, which take their latest results.
	poolNames atomic.Pointer[[]string]
	volumes   atomic.Pointer[map[string]string]
	mounted   atomic.Pointer[map[string]bool]
	writers   atomic.Pointer[map[string]types.UID]
	summary   atomic.Pointer[kubeletView]
}

// New registers the metrics of the pools.
func New(o Options, registry prometheus.Registerer) *Measurer {
	m := &Measurer{options: o, metrics: newMetrics(registry)}
	m.meter = newMeter(o.HostRoot, o.Pools, disks{stat: disk.Stat, names: disk.Names, walk: disk.Walk}, m.metrics)
	for _, p := range m.meter {
		if p.pool.Name == v1alpha1.NodePool && disk.IsMount(p.dir, PodsDir) {
			p.narrowTo(PodsDir)
		}
	}
	m.poolNames.Store(new([]string))
	m.volumes.Store(new(map[string]string))
	m.mounted.Store(new(map[string]bool))
	m.writers.Store(new(map[string]types.UID))
	m.summary.Store(&kubeletView{})
	return m
}

// Run follows the slow sources until ctx ends.
func (m *Measurer) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { m.followVolumes(ctx) })
	if m.options.Kubelet != nil {
		group.Go(func() { m.followKubelet(ctx) })
	}
	group.Wait()
}

// Round measures written bytes, and then free space. progress and known must be from
// before the call; known is nil while nothing is. Rounds must not overlap.
func (m *Measurer) Round(ctx context.Context, progress Progress, known *Copies) Report {
	pods, summary := m.options.Pods(), m.summary.Load()
	targets := findTargets(m.options.Pools, pods, *m.volumes.Load())
	targets[v1alpha1.DataPool] = append(targets[v1alpha1.DataPool], copyTargets(known)...)
	readings := m.meter.measure(ctx, progress, targets)
	var names []string
	for _, r := range readings {
		names = append(names, r.names...)
		if r.pool.Name == v1alpha1.NodePool {
			creditSummary(r.written, pods, summary.written)
		}
	}
	m.poolNames.Store(&names)
	next := compose(progress.Seen, readings)
	m.baselines = m.baselines.attribute(&next.Status, readings, *m.writers.Load(), time.Now())
	next.Status.Images = describeImages(next.Status.Filesystems, summary.images, m.options.Images(), pods)
	next.Status.Datasets = describeCopies(known, next, pods, *m.mounted.Load())
	m.metrics.observe(next.Status)
	return next
}

func (m *Measurer) followVolumes(ctx context.Context) {
	finder := volumeFinder{api: m.options.API, volumes: map[string]*lookup{}, inPool: func(p string) bool {
		_, _, ok := locate(m.options.Pools, p)
		return ok && !datasetdir.Holds(p)
	}}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pods := m.options.Pods()
		m.volumes.Store(new(finder.find(ctx, pods, *m.poolNames.Load())))
		m.writers.Store(new(finder.writers(pods)))
		m.mounted.Store(new(finder.mounted))
	}, RoundInterval)
}

func (m *Measurer) followKubelet(ctx context.Context) {
	failing := false
	var asked time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// With no promise to follow, only the image filesystem is of interest.
		if time.Since(asked) < Heartbeat && !slices.ContainsFunc(m.options.Pods(), func(p Pod) bool { return p.HasNeed }) {
			return
		}
		asked = time.Now()
		view, err := m.options.Kubelet.view(ctx)
		if err == nil {
			m.summary.Store(view)
			failing = false
			sleep(ctx, summaryInterval-RoundInterval)
			return
		}
		m.summary.Store(&kubeletView{})
		m.metrics.summaryErrors.Inc()
		if !failing && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot read kubelet's summary, so pods' logs and writable layers are not counted, and images count as on kubelet's disk. "+
				"If kubelet's certificate is self-signed, see --kubelet-insecure-tls")
		}
		failing = true
		sleep(ctx, Heartbeat)
	}, RoundInterval)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
