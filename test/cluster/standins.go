package cluster

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"kubestow.io/kubestow/test/cluster/kubelet"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/cluster/provisioner"
)

// StorageClass is the default class. Its volumes are in the pool DataPool.
const StorageClass = "local-data"

// startStandIns runs the kubelet and the provisioner within this process.
func (c *Cluster) startStandIns(ctx context.Context) error {
	log, err := process.OpenLog(c.log("stand-ins"))
	if err != nil {
		return err
	}
	c.stopStandIns = func() { _ = log.Close() }
	logger := logr.FromSlogHandler(slog.NewTextHandler(log, nil))
	mgr, err := manager.New(c.Config, manager.Options{
		Logger:     logger,
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: ptr.To(true)}, // One process may run several clusters.
	})
	if err != nil {
		return err
	}
	if c.kubelet, err = kubelet.New(mgr); err != nil {
		return err
	}
	volumes := &provisioner.Provisioner{PoolPath: poolPath(DataPool), HostPath: c.hostPath}
	if err := volumes.AddTo(mgr); err != nil {
		return err
	}

	runCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(runCtx); err != nil && !errors.Is(err, context.Canceled) {
			logger.Error(err, "The stand-ins have stopped")
		}
		_ = log.Close()
	}()
	c.stopStandIns = func() {
		cancel()
		<-done
	}

	return c.Client.Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        StorageClass,
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:       provisioner.Name,
		ReclaimPolicy:     ptr.To(corev1.PersistentVolumeReclaimDelete),
		VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	})
}
