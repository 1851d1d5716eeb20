package rig

import (
	"context"
	"errors"
	"fmt"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/csi"
)

const (
	// DiskDriver has volumes that any node can attach, and is the only driver that takes snapshots.
	// As on a cloud's disks, a new filesystem is root's and fsGroup applies, and a device is root's and DiskGroup's.
	DiskDriver = "disk.e2e.test"
	// DiskClass names its storage class, which waits for a pod, and its default snapshot class.
	DiskClass = "disk"
	// DiskGroup may read and write a block volume.
	DiskGroup = csi.DiskGroup

	diskSocket = "/run/disks.sock"
)

// startDisks runs the real snapshot controller, and the real sidecars of DiskDriver.
func (c *Cluster) startDisks(ctx context.Context) error {
	disks := &csi.Disks{Dir: "/run/" + DiskDriver, ScratchDir: c.scratch("")}
	if err := errors.Join(disks.ServeController(DiskDriver, diskSocket), c.startDriver(ctx, &csi.Driver{Name: DiskDriver, Storage: disks}, storagev1.FileFSGroupPolicy)); err != nil {
		return err
	}
	crds := c.fromRoot("bin/snapshot-crds.yaml")
	if _, err := c.Kubectl(ctx, "create", "--filename", crds); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "wait", "--for=condition=Established", "--filename", crds); err != nil {
		return err
	}
	for program, args := range map[string][]string{
		"snapshot-controller": nil,
		"csi-snapshotter":     {"--csi-address=" + diskSocket},
		"csi-provisioner":     {"--csi-address=" + diskSocket, "--default-fstype=ext4", "--timeout=1m"},
	} {
		daemon, err := process.Start(process.Spec{
			Path: c.fromRoot("bin/" + program), LogPath: c.log(program + ".log"),
			Args: append(args, "--kubeconfig="+c.Kubeconfig, "--kube-api-qps=100", "--kube-api-burst=200", "--retry-interval-max=5s", "--v=2"),
		})
		if err != nil {
			return err
		}
		c.daemons = append(c.daemons, daemon)
	}
	err := c.Client.Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: DiskClass}, Provisioner: DiskDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	// The API server's discovery may lag behind a new definition.
	return errors.Join(err, poll(ctx, func(ctx context.Context) error {
		return c.Client.Create(ctx, &snapshotv1.VolumeSnapshotClass{
			ObjectMeta: metav1.ObjectMeta{Name: DiskClass, Annotations: map[string]string{"snapshot.storage.kubernetes.io/is-default-class": "true"}},
			Driver:     DiskDriver, DeletionPolicy: snapshotv1.VolumeSnapshotContentDelete,
		})
	}))
}

// DiskClaim is a claim of DiskClass, not yet created. Its size, such as "256Mi", is a real limit.
func DiskClaim(namespace, name, size string, mode corev1.PersistentVolumeMode) *corev1.PersistentVolumeClaim {
	claim := Claim(namespace, name, DiskClass)
	claim.Spec.VolumeMode, claim.Spec.Resources.Requests[corev1.ResourceStorage] = &mode, resource.MustParse(size)
	return claim
}

// AttachClaim gives the pod's first container a block claim at /dev/NAME, and the group that may use it.
func AttachClaim(pod *corev1.Pod, name string) *corev1.Pod {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}})
	container := &pod.Spec.Containers[0]
	container.VolumeDevices = append(container.VolumeDevices, corev1.VolumeDevice{Name: name, DevicePath: "/dev/" + name})
	pod.Spec.SecurityContext.SupplementalGroups = []int64{DiskGroup}
	return pod
}

// Restore takes a snapshot of a claim of DiskClass, and creates a claim from it. Both get the name.
func (s *Scenario) Restore(claim *corev1.PersistentVolumeClaim, name string) *corev1.PersistentVolumeClaim {
	s.Helper()
	snapshot := &snapshotv1.VolumeSnapshot{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: name},
		Spec:       snapshotv1.VolumeSnapshotSpec{Source: snapshotv1.VolumeSnapshotSource{PersistentVolumeClaimName: &claim.Name}},
	}
	s.Create(snapshot)
	s.Eventually(func(ctx context.Context) error {
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(snapshot), snapshot)
		if err == nil && (snapshot.Status == nil || !ptr.Deref(snapshot.Status.ReadyToUse, false)) {
			return fmt.Errorf("snapshot %s is not ready: %+v", name, snapshot.Status)
		}
		return err
	})
	restored := DiskClaim(claim.Namespace, name, snapshot.Status.RestoreSize.String(), *claim.Spec.VolumeMode)
	restored.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: new(snapshotv1.GroupName), Kind: "VolumeSnapshot", Name: name}
	s.Create(restored)
	return restored
}
