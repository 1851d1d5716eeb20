// Package cluster runs KubeStow on this machine: a real control plane, the Helm
// chart's objects, and our real binaries as processes with the chart's
// arguments and rights. Only kubelet and the storage driver are stood in for.
//
// A Cluster is safe for concurrent use, and any number can run at once.
package cluster

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/kubelet"
	"kubestow.io/kubestow/test/cluster/process"
)

// Namespace is where the chart is installed.
const Namespace = "kubestow-system"

// settleTimeout bounds a wait for the control plane's controllers.
const settleTimeout = 2 * time.Minute

// Options configure a cluster.
type Options struct {
	// Dir takes the file kubeconfig and the directories logs, nodes and state.
	// Whatever had those names is removed; the rest of Dir is left alone.
	Dir string
	// Nodes are there from the start: DefaultNodes(), some others, or none.
	Nodes []NodeSpec
	// Values are chart values in YAML, which override those in values.yaml here.
	Values string
	// Mover is the absolute path of a program to run in place of bin/stow-mover.
	Mover string
	// Emulate is a minor version, such as "1.34", as which the control plane starts.
	Emulate string
}

// Cluster is a running local cluster.
type Cluster struct {
	*admin.Access
	// Dir is Options.Dir made absolute.
	Dir string

	Scheduler, Manager *Component

	controlPlane *controlplane.ControlPlane
	kubelet      *kubelet.Kubelet
	chart        *chart
	ports        process.Ports
	stopStandIns func()

	mu    sync.Mutex
	nodes map[string]*Node
}

// Start returns once pods can be admitted and scheduled, and every agent has
// reported. The context bounds only the start. After an error nothing is left
// running. The working directory must be within the repository.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Dir == "" {
		return nil, errors.New("a cluster needs a directory")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	root, err := admin.RepositoryRoot()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Access: &admin.Access{Root: root}, Dir: dir, nodes: map[string]*Node{}}
	if err := process.RequireBinaries(c.bin(""), "kubectl", "helm", schedulerBinary, managerBinary, agentBinary); err != nil {
		return nil, err
	}
	if err := errors.Join(RemoveData(dir), os.RemoveAll(filepath.Join(dir, "logs"))); err != nil {
		return nil, err
	}
	if err := c.start(ctx, opts); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) (err error) {
	var flags []string
	if opts.Emulate != "" {
		flags = []string{"--emulated-version=" + opts.Emulate}
	}
	c.controlPlane, err = controlplane.Start(ctx, controlplane.Options{
		BinDir: c.bin(""), StateDir: c.state("control-plane"), LogDir: filepath.Join(c.Dir, "logs"),
		APIServerFlags: flags, ControllerManagerFlags: flags, SchedulerFlags: flags,
	})
	if err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.startStandIns(ctx, opts.Mover); err != nil {
		return err
	}
	if c.chart, err = c.renderChart(ctx, opts.Values); err != nil {
		return err
	}
	if c.Scheduler, err = c.newScheduler(); err != nil {
		return err
	}
	if c.Manager, err = c.newManager(); err != nil {
		return err
	}
	if err := c.install(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.Scheduler.Start(ctx) })
	group.Go(func() error { return c.Manager.Start(ctx) })
	for _, spec := range opts.Nodes {
		group.Go(func() error {
			_, err := c.AddNode(ctx, spec)
			return err
		})
	}
	return group.Wait()
}

func (c *Cluster) connect() (err error) {
	kubeconfig := filepath.Join(c.Dir, "kubeconfig")
	if err := controlplane.WriteKubeconfig(kubeconfig, c.controlPlane.Admin); err != nil {
		return err
	}
	c.Access, err = admin.Connect(c.Root, kubeconfig, c.state("home"))
	return err
}

// UpgradeAPIServer restarts the API server as its own version, whatever it emulated.
func (c *Cluster) UpgradeAPIServer(ctx context.Context) error {
	return c.controlPlane.RestartAPIServer(ctx)
}

// Stop ends every process and waits until they are gone. Files stay.
func (c *Cluster) Stop() {
	for _, component := range c.Components() {
		component.Kill()
	}
	if c.stopStandIns != nil {
		c.stopStandIns()
	}
	if c.kubelet != nil {
		c.kubelet.Close()
	}
	if c.controlPlane != nil {
		c.controlPlane.Stop()
	}
	c.ports.Release()
}

// RemoveData deletes all that a stopped cluster has left in dir, but for its logs.
func RemoveData(dir string) error {
	var errs []error
	for _, name := range []string{"kubeconfig", "nodes", "state"} {
		errs = append(errs, os.RemoveAll(filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}

// Err reports the processes that have ended by themselves and are still down.
func (c *Cluster) Err() error {
	errs := []error{c.controlPlane.Err()}
	for _, component := range c.Components() {
		errs = append(errs, component.Err())
	}
	return errors.Join(errs...)
}

// ControlPlaneErr is the part of Err that no Component's restart can mend.
func (c *Cluster) ControlPlaneErr() error {
	return c.controlPlane.Err()
}

// Components lists the scheduler, the manager and the agents.
func (c *Cluster) Components() []*Component {
	all := []*Component{c.Scheduler, c.Manager}
	for _, node := range c.Nodes() {
		all = append(all, node.Agent)
	}
	return slices.DeleteFunc(all, func(component *Component) bool { return component == nil })
}

// Nodes lists the nodes by name.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
}

// Node returns the named node, or nil.
func (c *Cluster) Node(name string) *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[name]
}

func (c *Cluster) bin(name string) string   { return filepath.Join(c.Root, "bin", name) }
func (c *Cluster) state(name string) string { return filepath.Join(c.Dir, "state", name) }
func (c *Cluster) log(name string) string   { return filepath.Join(c.Dir, "logs", name+".log") }
