package rig

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/test/e2e/csi"
)

// The CSI drivers of the rig's own cluster. Their volumes need attaching, and any user can write them.
const (
	// QuorumDriver refuses the writes of a node that is cut off or detached.
	QuorumDriver = "quorum.e2e.test"
	// PlainDriver refuses only those of a node that is detached.
	PlainDriver = "plain.e2e.test"
)

var directories = csi.Directories{Root: sharedDir, RootOnNode: sharedOnNode}

// startDrivers is for the whole run, as kubelets unmount volumes after their scenario has ended.
func (c *Cluster) startDrivers(ctx context.Context) error {
	c.drivers = map[string]*csi.Driver{}
	return errors.Join(
		c.startDriver(ctx, &csi.Driver{Name: QuorumDriver, Quorum: true, Storage: directories}, storagev1.NoneFSGroupPolicy),
		c.startDriver(ctx, &csi.Driver{Name: PlainDriver, Storage: directories}, storagev1.NoneFSGroupPolicy),
		c.startDisks(ctx))
}

func (c *Cluster) startDriver(ctx context.Context, driver *csi.Driver, fsGroup storagev1.FSGroupPolicy) error {
	c.drivers[driver.Name] = driver
	errs := []error{c.Client.Create(ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: driver.Name},
		Spec:       storagev1.CSIDriverSpec{AttachRequired: new(true), FSGroupPolicy: &fsGroup},
	})}
	for _, node := range c.nodes {
		errs = append(errs, driver.Serve(node.Name, node.Machine, KubeletRoot))
	}
	_, err := c.RunControllers(c.log(driver.Name+".log"), driver.AddTo)
	return errors.Join(append(errs, err)...)
}

// CSIClaim creates a volume of QuorumDriver or PlainDriver, and returns a claim for it, not yet created.
func (s *Scenario) CSIClaim(namespace, name, driver string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	s.Helper()
	s.NeedNodes()
	claim, volume := Claim(namespace, name, ""), namespace+"-"+name
	claim.Spec.StorageClassName, claim.Spec.VolumeName, claim.Spec.AccessModes[0] = new(""), volume, mode
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volume},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: volume}},
		},
	}
	s.Must(directories.Create(volume))
	s.Create(pv)
	// Kubernetes keeps it until its claim has gone.
	s.Cleanup(func() { s.Must(s.Client.Delete(context.Background(), pv)) })
	return claim
}

func (c *Cluster) tellDrivers(node *Node, cutOff bool) error {
	var errs []error
	for _, driver := range c.drivers {
		errs = append(errs, driver.SetCutOff(context.Background(), node.Name, cutOff))
	}
	return errors.Join(errs...)
}
