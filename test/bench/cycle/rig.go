package cycle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	upstream "k8s.io/kubernetes/pkg/scheduler"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/scheduler"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// Both are relative to the root of the repository.
const (
	binDir   = "bin"
	chartDir = "manifests/chart"
)

var registerConfig = sync.OnceFunc(scheduler.RegisterConfig)

// A Rig holds what our scheduler needs beyond the workload: the chart's
// configuration, and a real API server from which to load the disk reports.
type Rig struct {
	controlPlane *controlplane.ControlPlane
	stateDir     string
	config       string
}

// Start sets up a rig. Its logs go to logDir.
func Start(ctx context.Context, logDir string) (*Rig, error) {
	registerConfig()
	var err error
	r := &Rig{stateDir: filepath.Join(logDir, "state")}
	r.controlPlane, err = controlplane.Start(ctx, controlplane.Options{
		BinDir: binDir, StateDir: r.stateDir, LogDir: logDir,
		// Start waits for this one. Others would watch the reports, and use the cores.
		ControllerManagerFlags: []string{"--controllers=serviceaccount-controller"},
	})
	if err != nil {
		return nil, err
	}
	if err = r.applyChart(ctx); err == nil {
		err = r.storeReports(ctx)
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

// Ours returns the pods that our scheduler places per second, each with a replica
// group and a disk need. around is called with the timed part, and must run it.
func (r *Rig) Ours(ctx context.Context, around func(timed func() error) error) (podsPerSecond float64, err error) {
	podsPerSecond, placed, err := measure(ctx, r.config, groupAndDisk, around,
		upstream.WithKubeConfig(r.controlPlane.Admin),
		upstream.WithFrameworkOutOfTreeRegistry(scheduler.Plugins(prometheus.NewRegistry())))
	return podsPerSecond, errors.Join(err, placed.checkDisks(), r.controlPlane.Err())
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
		return r.run(ctx, nil, "helm", "template", "kubestow", chartDir, "--namespace=kubestow-system", "--show-only=templates/"+templates)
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

func (r *Rig) storeReports(ctx context.Context) error {
	kinds := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(kinds); err != nil {
		return err
	}
	c, err := client.New(r.controlPlane.Admin, client.Options{Scheme: kinds})
	if err != nil {
		return err
	}
	// Discovery lags behind a CRD's being established.
	if err := process.Poll(ctx, settleTimeout, func(ctx context.Context) error {
		return errors.Join(c.List(ctx, &v1alpha1.NodeDiskList{}), c.List(ctx, &v1alpha1.ProfileList{}))
	}); err != nil {
		return err
	}
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(16)
	for node := range nodeCount {
		writers.Go(func() error { return c.Create(ctx, newReport(node)) })
	}
	return writers.Wait()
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
