package controller

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func checkSlim[T any](t *testing.T, stored, cached string) {
	t.Helper()
	var got, want T
	for text, into := range map[*string]*T{&stored: &got, &cached: &want} {
		if err := yaml.UnmarshalStrict([]byte(*text), into); err != nil {
			t.Fatal(err)
		}
	}
	// A cache may transform an object again.
	for range 2 {
		if _, err := slim(&got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestSlimVolumesKeepWhatFencingReads(t *testing.T) {
	const kept = `accessModes: [ReadOnlyMany], storageClassName: a,
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}`
	for stored, cached := range map[string]string{
		`csi: {driver: drbd, volumeHandle: h, volumeAttributes: {a: b}}`:    `csi: {driver: drbd, volumeHandle: h}`,
		`csi: {driver: nfs.csi.k8s.io, volumeAttributes: {a: b, share: s}}`: `csi: {driver: nfs.csi.k8s.io, volumeAttributes: {share: s}}`,
		`iscsi: {iqn: q, lun: 1}`: `iscsi: {iqn: q, lun: 1}`,
	} {
		checkSlim[corev1.PersistentVolume](t,
			`{metadata: {labels: {a: b}}, spec: {capacity: {storage: 1Gi}, claimRef: {namespace: a, name: c, uid: u}, `+kept+`, `+stored+`}}`,
			`spec: {claimRef: {namespace: a, name: c}, `+kept+`, `+cached+`}`)
	}
}

func TestSlimClaimsKeepWhatFencingReads(t *testing.T) {
	const spec = `accessModes: [ReadWriteOnce], volumeName: v, storageClassName: a`
	for owner, kept := range map[string]bool{
		`apiVersion: v1, kind: Pod`:                       true,
		`apiVersion: kubestow.io/v1alpha1, kind: Dataset`: true,
		`apiVersion: apps/v1, kind: StatefulSet`:          false,
	} {
		const always = `deletionTimestamp: "2026-01-01T00:00:00Z", annotations: {volume.beta.kubernetes.io/storage-class: b}`
		stored, cached := always+`, ownerReferences: [{`+owner+`, uid: "1", controller: true}]`, always
		if kept {
			cached = stored
		}
		checkSlim[corev1.PersistentVolumeClaim](t, `{metadata: {`+stored+`}, spec: {`+spec+`}}`, `{metadata: {`+cached+`}, spec: {`+spec+`}}`)
	}
}

func TestSlimVolumesShareOnlyEqualSpecs(t *testing.T) {
	cached := func(handle, class string) *corev1.PersistentVolumeSpec {
		volume := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{StorageClassName: class, NodeAffinity: &corev1.VolumeNodeAffinity{}}}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "drbd", VolumeHandle: handle}
		if _, err := slim(volume); err != nil {
			t.Fatal(err)
		}
		return &volume.Spec
	}
	first, twin, other := cached("1", "fast"), cached("2", "fast"), cached("3", "slow")
	if first.NodeAffinity != twin.NodeAffinity {
		t.Error("two volumes of one class have an affinity each")
	}
	if other.StorageClassName != "slow" {
		t.Errorf("a volume has the class %s of another", other.StorageClassName)
	}
}
