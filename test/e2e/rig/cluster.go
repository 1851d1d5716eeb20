package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/cluster/provisioner"
	"kubestow.io/kubestow/test/e2e/csi"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

// The storage classes of the rig's own cluster. Any user can write their volumes.
const (
	// LocalClass is the default. Its volumes are `local` ones in DataPool.
	LocalClass = "local-data"
	// SharedClass has hostPath volumes that every node can write, even one that is cut off.
	SharedClass = "shared"
)

// Paths on a node.
const (
	KubeletRoot = sandbox.DiskPath + "/kubelet"
	DataPool    = sandbox.DiskPath + "/kubestow/data"

	sharedOnNode = sandbox.DiskPath + "/rig/shared"
	binOnNode    = sandbox.DiskPath + "/rig/bin"
)

// sharedDir is in the sandbox's memory, and so on no node's disk.
const sharedDir = "/run/shared"

// Cluster has KubeStow installed. The rig's own is never stopped: it ends with the sandbox.
type Cluster struct {
	*admin.Access
	// Busybox names an image that has a shell and the usual commands.
	Busybox string

	dir string
	// The rest is empty for a cluster that is not the rig's own.
	controlPlane *controlplane.ControlPlane
	nodes        []*Node
	volumes      *provisioner.Provisioner
	drivers      map[string]*csi.Driver
	daemons      []*process.Process
}

// HasNodes reports whether this is the rig's own cluster, whose nodes a test can touch.
func (c *Cluster) HasNodes() bool { return c.controlPlane != nil }

func (c *Cluster) log(name string) string     { return filepath.Join(c.dir, "logs", name) }
func (c *Cluster) scratch(name string) string { return filepath.Join(c.dir, "scratch", name) }

// fromRoot resolves a path of the user's, who runs make in the repository's root.
func (c *Cluster) fromRoot(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Root, path)
}

func connectToCluster(ctx context.Context, c *Cluster) (err error) {
	if c.Access, err = admin.Connect(c.Root, c.fromRoot(os.Getenv(envKubeconfig)), c.scratch("home")); err != nil {
		return err
	}
	c.Busybox = cmp.Or(os.Getenv(envBusybox), "docker.io/library/busybox:1.37")
	// The scenarios break and remove the installation, so it must be their own.
	err = c.Client.Get(ctx, client.ObjectKey{Name: "stow-scheduler"}, &rbacv1.ClusterRole{})
	if err == nil {
		return fmt.Errorf("%s already has KubeStow, which these tests would break and remove; uninstall it, or use another cluster", c.Config.Host)
	}
	return client.IgnoreNotFound(err)
}

func startOwnCluster(ctx context.Context, c *Cluster) error {
	bin, product := c.fromRoot("bin"), c.fromRoot("dist/kubestow-image.tar")
	if err := errors.Join(process.RequireBinaries(bin, "kubectl", "helm", "snapshot-controller", "csi-snapshotter", "csi-provisioner"), process.RequireBinaries(controlplane.KubernetesDir(bin), "kubelet", "kube-proxy")); err != nil {
		return err
	}
	if _, err := os.Stat(product); err != nil {
		return fmt.Errorf("%w; build it with: make image", err)
	}
	c.Busybox = busyboxImage
	busybox := c.scratch("busybox.tar")
	if err := errors.Join(writeBusybox(ctx, busybox), os.Mkdir(sharedDir, 0o755), startBridge(ctx)); err != nil {
		return err
	}
	images := []string{busybox, product}
	if released := os.Getenv(envReleased); released != "" {
		images = append(images, filepath.Join(c.fromRoot(released), "dist/kubestow-image.tar"))
	}
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	for i := range nodeCount {
		c.nodes = append(c.nodes, newNode(c, i+1))
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, node := range c.nodes {
		group.Go(func() error { return node.start(groupCtx, images...) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(routeServices(ctx, c.nodes[0]), c.startProvisioner(ctx), c.startDrivers(ctx))
}

func (c *Cluster) startControlPlane(ctx context.Context) (err error) {
	options := controlplane.Options{
		BinDir: c.fromRoot("bin"), StateDir: "/run/control-plane", LogDir: c.log(""),
		BindAddress: HostAddress, ServiceCIDR: serviceCIDR,
		// As on a managed control plane, which has no kube-proxy: it calls a Service's endpoints itself.
		APIServerFlags:         []string{"--enable-aggregator-routing"},
		ControllerManagerFlags: []string{"--pvclaimbinder-sync-period=5s"},
	}
	if !StockTiming() {
		options.APIServerFlags = append(options.APIServerFlags, fmt.Sprintf("--default-unreachable-toleration-seconds=%.0f", DefaultToleration.Seconds()))
		options.ControllerManagerFlags = append(options.ControllerManagerFlags,
			"--node-monitor-period=2s", "--node-monitor-grace-period="+NodeGracePeriod.String(), "--node-eviction-rate=10")
	}
	c.controlPlane, err = controlplane.Start(ctx, options)
	if err != nil {
		return err
	}
	kubeconfig := c.scratch("kubeconfig")
	if err := controlplane.WriteKubeconfig(kubeconfig, c.controlPlane.Admin); err != nil {
		return err
	}
	access, err := admin.Connect(c.Root, kubeconfig, c.scratch("home"))
	if err != nil {
		return err
	}
	c.Access = access
	if err := snapshotv1.AddToScheme(c.Client.Scheme()); err != nil {
		return err
	}
	return c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "apiserver-to-kubelet"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: controlplane.APIServerUser}},
	})
}

func (c *Cluster) startProvisioner(ctx context.Context) error {
	c.volumes = &provisioner.Provisioner{PoolPath: DataPool, SharedPath: sharedOnNode, HostPath: func(name, path string) string {
		return cmp.Or(c.node(name), c.nodes[0]).Path(path)
	}}
	if _, err := c.RunControllers(c.log("provisioner.log"), c.volumes.AddTo); err != nil {
		return err
	}
	return errors.Join(c.Client.Create(ctx, provisioner.LocalClass(LocalClass)), c.Client.Create(ctx, provisioner.SharedClass(SharedClass)))
}

func (c *Cluster) node(name string) *Node {
	for _, node := range c.nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// crashes reports the programs that have ended by themselves.
func (c *Cluster) crashes() error {
	if !c.HasNodes() {
		return nil
	}
	errs := []error{c.controlPlane.Err()}
	for _, daemon := range c.daemons {
		errs = append(errs, daemon.Err())
	}
	for _, node := range c.nodes {
		for _, daemon := range node.daemons {
			errs = append(errs, daemon.Err())
		}
	}
	return errors.Join(errs...)
}
