package cycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	upstream "k8s.io/kubernetes/pkg/scheduler"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/plugins"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// Both are relative to the root of the repository.
const (
	binDir   = "bin"
	chartDir = "manifests/chart"
)

const systemNamespace = "kubestow-system"

var registerConfig = sync.OnceFunc(plugins.RegisterConfig)

// A Rig has what our scheduler needs beyond the workload: the chart's
// configuration, and a real API server from which to load the disk reports.
type Rig struct {
	controlPlane     *controlplane.ControlPlane
	client           client.WithWatch
	logDir, stateDir string
	config           string
	// reported is the shape that the stored reports describe.
	reported Shape
}

// Start sets up a rig. Its logs go to logDir.
func Start(ctx context.Context, logDir string) (*Rig, error) {
	registerConfig()
	var err error
	r := &Rig{logDir: logDir, stateDir: filepath.Join(logDir, "state")}
	r.controlPlane, err = controlplane.Start(ctx, controlplane.Options{
		BinDir: binDir, StateDir: r.stateDir, LogDir: logDir,
		// Start waits for this one. Others would watch the reports, and use the cores.
		ControllerManagerFlags: []string{"--controllers=serviceaccount-controller"},
		// No controller would lift the taint that this puts on a new node.
		APIServerFlags: []string{"--disable-admission-plugins=TaintNodesByCondition"},
	})
	if err != nil {
		return nil, err
	}
	if err = r.applyChart(ctx); err == nil {
		err = r.connect(ctx)
	}
	if err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Stop ends the API server and deletes its data.
func (r *Rig) Stop() {
	r.controlPlane.Stop()
	_ = os.RemoveAll(r.stateDir) // The next run starts by emptying the directory.
}

// Ours times our scheduling cycle, on pods that each have a replica group and a
// disk need. around is called with the timed part, and must run it.
func (r *Rig) Ours(ctx context.Context, shape Shape, around func(timed func() error) error) (Pace, error) {
	pace, _, err := r.ours(ctx, shape, setup{shortlist: true, around: around})
	return pace, err
}

// Quality is that of our placements, with the shortlist or with upstream's ranking of every node that it samples.
func (r *Rig) Quality(ctx context.Context, shape Shape, shortlist bool) (Quality, error) {
	_, placed, err := r.ours(ctx, shape, setup{shortlist: shortlist})
	return placed.quality(shape), err
}

func (r *Rig) ours(ctx context.Context, shape Shape, s setup) (Pace, placements, error) {
	if err := r.storeReports(ctx, shape); err != nil {
		return Pace{}, nil, err
	}
	// Our binary collects garbage more often than the stock one, and must pay for that here too.
	defer debug.SetGCPercent(debug.SetGCPercent(plugins.GCPercent))
	s.config, s.constrain = r.config, groupAndDisk
	s.options = []upstream.Option{
		upstream.WithKubeConfig(r.controlPlane.Admin),
		upstream.WithFrameworkOutOfTreeRegistry(plugins.Plugins(prometheus.NewRegistry())),
	}
	pace, placed, err := measure(ctx, shape, s)
	return pace, placed, errors.Join(err, placed.checkDisks(shape), r.controlPlane.Err())
}

func groupAndDisk(pod *corev1.Pod, group string) {
	pod.Labels[v1alpha1.LabelReplicaGroup] = group
	pod.Annotations = map[string]string{v1alpha1.AnnotationDisk: fmt.Sprintf("%s=%dGi", dataPool, podNeed/gib)}
}

// applyChart installs the chart's CRDs, and reads the scheduler's configuration from it.
func (r *Rig) applyChart(ctx context.Context) error {
	if err := controlplane.WriteKubeconfig(r.kubeconfig(), r.controlPlane.Admin); err != nil {
		return err
	}
	render := func(templates string) ([]byte, error) {
		return r.run(ctx, nil, "helm", "template", "kubestow", chartDir, "--namespace="+systemNamespace, "--show-only=templates/"+templates)
	}
	manifest, err := render("scheduler/config.yaml")
	if err != nil {
		return err
	}
	var configMap corev1.ConfigMap
	if err := yaml.UnmarshalStrict(manifest, &configMap); err != nil {
		return fmt.Errorf("reading the scheduler's ConfigMap: %w", err)
	}
	r.config = configMap.Data["config.yaml"]

	crds, err := render("crds/*")
	if err != nil {
		return err
	}
	cache := "--cache-dir=" + filepath.Join(r.stateDir, "kubectl-cache")
	if _, err := r.run(ctx, crds, "kubectl", "create", cache, "--validate=false", "--filename=-"); err != nil {
		return err
	}
	_, err = r.run(ctx, crds, "kubectl", "wait", cache, "--for=condition=Established", "--filename=-")
	return err
}

func (r *Rig) connect(ctx context.Context) (err error) {
	kinds := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return err
	}
	if r.client, err = client.NewWithWatch(r.controlPlane.Admin, client.Options{Scheme: kinds}); err != nil {
		return err
	}
	// Discovery lags behind a CRD's being established.
	return process.Poll(ctx, settleTimeout, func(ctx context.Context) error {
		return errors.Join(r.client.List(ctx, &v1alpha1.NodeDiskList{}), r.client.List(ctx, &v1alpha1.ProfileList{}))
	})
}

// storeReports writes the shape's reports on its first call. A rig serves one size of cluster.
func (r *Rig) storeReports(ctx context.Context, shape Shape) error {
	shape = Shape{Nodes: shape.Nodes, RunningPerNode: shape.RunningPerNode, Roomy: shape.Roomy}
	if r.reported == shape {
		return nil
	}
	r.reported = shape
	return inParallel(ctx, shape.Nodes, func(ctx context.Context, node int) error {
		return r.client.Create(ctx, shape.newReport(node, func(name string) string { return name }))
	})
}

// inParallel calls do with each number below count, starting them in order.
func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (r *Rig) kubeconfig() string { return filepath.Join(r.stateDir, "kubeconfig") }

func (r *Rig) run(ctx context.Context, stdin []byte, program string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(binDir, program), append(args, "--kubeconfig="+r.kubeconfig())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := process.Run(cmd); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}
