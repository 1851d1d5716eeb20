package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
	"kubestow.io/kubestow/test/cluster/process"
)

// copyDriver is the name of the driver, and of its storage class and its default snapshot class.
const copyDriver = "copies.integration.test"

// A fault is a step at which the driver stops, for one namespace.
type fault int

const (
	noFault fault = iota
	cannotCut
	cannotRestore
)

// copyingDriver stands in for a CSI driver and the snapshot controller. Its volumes are directories
// of one node each, and its snapshots are copies of them. Both of its classes retain what they made.
type copyingDriver struct {
	c         *cluster.Cluster
	snapshots client.Client
	dir       string
	faults    sync.Map
}

func startCopyingDriver(t *testing.T, c *cluster.Cluster) *copyingDriver {
	d := &copyingDriver{c: c, dir: t.TempDir(), snapshots: installSnapshotKinds(t, c, "volumesnapshots", "volumesnapshotclasses", "volumesnapshotcontents")}
	must(t, c.Client.Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: copyDriver}, Provisioner: copyDriver,
		ReclaimPolicy: new(corev1.PersistentVolumeReclaimRetain), VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}))
	must(t, d.snapshots.Create(t.Context(), &snapshotv1.VolumeSnapshotClass{
		ObjectMeta: metav1.ObjectMeta{Name: copyDriver, Annotations: map[string]string{"snapshot.storage.kubernetes.io/is-default-class": "true"}},
		Driver:     copyDriver, DeletionPolicy: snapshotv1.VolumeSnapshotContentRetain,
	}))
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ctx := t.Context(); ctx.Err() == nil; <-time.After(200 * time.Millisecond) {
			// Objects go while it works on them, and the next round sees that.
			if err := errors.Join(d.serveSnapshots(ctx), d.serveClaims(ctx)); err != nil && ctx.Err() == nil {
				t.Log("The driver tries again:", err)
			}
		}
	}()
	return d
}

func (d *copyingDriver) has(namespace string, f fault) bool {
	set, _ := d.faults.Load(namespace)
	return set == f
}

func (d *copyingDriver) copy(ctx context.Context, from, to string) error {
	to = filepath.Join(d.dir, to)
	_, err := process.Output(exec.CommandContext(ctx, "sh", "-c", `rm -rf "$2" && cp -a "$1" "$2"`, "sh", filepath.Join(d.dir, from), to))
	return err
}

func (d *copyingDriver) serveSnapshots(ctx context.Context) error {
	var contents snapshotv1.VolumeSnapshotContentList
	var list snapshotv1.VolumeSnapshotList
	if err := errors.Join(d.snapshots.List(ctx, &contents), d.snapshots.List(ctx, &list)); err != nil {
		return err
	}
	var errs []error
	for i := range list.Items {
		if v := &list.Items[i]; v.Status == nil || v.Status.ReadyToUse == nil {
			errs = append(errs, d.cut(ctx, v))
		}
	}
	for i := range contents.Items {
		content := &contents.Items[i]
		used := slices.ContainsFunc(list.Items, func(v snapshotv1.VolumeSnapshot) bool { return v.UID == content.Spec.VolumeSnapshotRef.UID })
		if !used && content.Spec.DeletionPolicy == snapshotv1.VolumeSnapshotContentDelete {
			errs = append(errs, d.snapshots.Delete(ctx, content))
		}
	}
	return errors.Join(errs...)
}

func (d *copyingDriver) cut(ctx context.Context, v *snapshotv1.VolumeSnapshot) error {
	if d.has(v.Namespace, cannotCut) {
		return d.snapshots.Status().Patch(ctx, v, mergePatchOf(`{"status":{"error":{"message":"the array is offline"}}}`))
	}
	var claim corev1.PersistentVolumeClaim
	if err := d.c.Client.Get(ctx, client.ObjectKey{Namespace: v.Namespace, Name: *v.Spec.Source.PersistentVolumeClaimName}, &claim); err != nil {
		return err
	}
	content := &snapshotv1.VolumeSnapshotContent{ObjectMeta: metav1.ObjectMeta{Name: "snapcontent-" + string(v.UID)}, Spec: snapshotv1.VolumeSnapshotContentSpec{
		Driver: copyDriver, DeletionPolicy: snapshotv1.VolumeSnapshotContentRetain, Source: snapshotv1.VolumeSnapshotContentSource{VolumeHandle: &claim.Spec.VolumeName},
		VolumeSnapshotRef: corev1.ObjectReference{Namespace: v.Namespace, Name: v.Name, UID: v.UID},
	}}
	now := metav1.Now()
	if err := errors.Join(client.IgnoreAlreadyExists(d.snapshots.Create(ctx, content)), d.copy(ctx, claim.Spec.VolumeName, content.Name)); err != nil {
		return err
	}
	v.Status = &snapshotv1.VolumeSnapshotStatus{BoundVolumeSnapshotContentName: &content.Name, CreationTime: &now, ReadyToUse: new(true)}
	return d.snapshots.Status().Update(ctx, v)
}

func (d *copyingDriver) serveClaims(ctx context.Context) error {
	var volumes corev1.PersistentVolumeList
	var claims corev1.PersistentVolumeClaimList
	if err := errors.Join(d.c.Client.List(ctx, &volumes), d.c.Client.List(ctx, &claims)); err != nil {
		return err
	}
	var errs []error
	for i := range claims.Items {
		claim := &claims.Items[i]
		made := slices.ContainsFunc(volumes.Items, func(pv corev1.PersistentVolume) bool { return pv.Name == "pvc-"+string(claim.UID) })
		if !made && claim.Annotations[volume.AnnStorageProvisioner] == copyDriver && claim.DeletionTimestamp == nil {
			errs = append(errs, d.provision(ctx, claim))
		}
	}
	for i := range volumes.Items {
		pv := &volumes.Items[i]
		if pv.Spec.CSI != nil && pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			errs = append(errs, client.IgnoreNotFound(d.c.Client.Delete(ctx, pv)))
		}
	}
	return errors.Join(errs...)
}

func (d *copyingDriver) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	dir := filepath.Join(d.dir, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if from := claim.Spec.DataSource; from != nil {
		if d.has(claim.Namespace, cannotRestore) {
			return client.IgnoreAlreadyExists(d.c.Client.Create(ctx, &corev1.Event{
				ObjectMeta:     metav1.ObjectMeta{Namespace: claim.Namespace, Name: name},
				InvolvedObject: corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				Type:           corev1.EventTypeWarning, Reason: "ProvisioningFailed", Message: "the pool is full",
			}))
		}
		var v snapshotv1.VolumeSnapshot
		if err := d.snapshots.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: from.Name}, &v); err != nil {
			return err
		}
		if err := d.copy(ctx, "snapcontent-"+string(v.UID), name); err != nil {
			return err
		}
	}
	return d.c.Client.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: copyDriver}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: copyDriver,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: copyDriver, VolumeHandle: name, VolumeAttributes: map[string]string{kubelet.AttributeDir: dir},
			}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{claim.Annotations[volume.AnnSelectedNode]},
				}},
			}}}},
		},
	})
}

// leftovers names all that is temporary in a namespace, and what the storage keeps of it.
func (d *copyingDriver) leftovers(ctx context.Context, namespace string) ([]string, error) {
	var claims corev1.PersistentVolumeClaimList
	var volumes corev1.PersistentVolumeList
	var list snapshotv1.VolumeSnapshotList
	var contents snapshotv1.VolumeSnapshotContentList
	here := client.InNamespace(namespace)
	err := errors.Join(d.c.Client.List(ctx, &claims, here), d.c.Client.List(ctx, &volumes), d.snapshots.List(ctx, &list, here), d.snapshots.List(ctx, &contents))
	var left []string
	note := func(kind, in, name string) {
		if in == namespace && strings.HasPrefix(name, "kubestow-") {
			left = append(left, fmt.Sprintf("%s of %s", kind, name))
		}
	}
	for _, claim := range claims.Items {
		note("claim", claim.Namespace, claim.Name)
	}
	for _, pv := range volumes.Items {
		note("volume", pv.Spec.ClaimRef.Namespace, pv.Spec.ClaimRef.Name)
	}
	for _, v := range list.Items {
		note("snapshot", v.Namespace, v.Name)
	}
	for _, content := range contents.Items {
		note("content", content.Spec.VolumeSnapshotRef.Namespace, content.Spec.VolumeSnapshotRef.Name)
	}
	return left, err
}
