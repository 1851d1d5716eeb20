package cluster

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/kubelet"
	"kubestow.io/kubestow/test/cluster/provisioner"
)

// StorageClass is the default class. Its volumes are in the pool DataPool.
const StorageClass = "local-data"

// startStandIns runs the kubelet and the provisioner within this process.
func (c *Cluster) startStandIns(ctx context.Context, mover string) (err error) {
	c.stopStandIns, err = c.RunControllers(c.log("stand-ins"), func(mgr manager.Manager) (err error) {
		if c.kubelet, err = kubelet.New(mgr, kubelet.Options{
			Mover: cmp.Or(mover, c.bin(kubelet.MoverCommand)), HostPath: c.hostPath, Root: poolPath(v1alpha1.NodePool),
			LogDir: filepath.Join(c.Dir, "logs", "pods"), ServiceCIDR: netip.MustParsePrefix(controlplane.DefaultServiceCIDR),
		}); err != nil {
			return err
		}
		volumes := &provisioner.Provisioner{PoolPath: poolPath(DataPool), HostPath: c.hostPath}
		return volumes.AddTo(mgr)
	})
	if err != nil {
		return err
	}
	return c.Client.Create(ctx, provisioner.LocalClass(StorageClass))
}
