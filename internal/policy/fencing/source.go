package fencing

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
)

// A medium says what it takes for a node not to mount a volume for writing.
type medium int

const (
	// unknown is never read-only.
	unknown medium = iota
	// private has nothing that outlives the pod.
	private
	// files is a file share or a host's directory: read-only container mounts are enough.
	files
	// block needs the pod's volume-level flag, as the node mounts a filesystem itself.
	block
	// staged is served by a CSI driver, which is told of no flag when it stages
	// the volume, and so needs a many-node access mode too.
	staged
)

// A source is the storage behind a volume.
type source struct {
	// what names it in a reason.
	what   string
	medium medium
	driver string
	// readOnly is the flag of an inline volume. Kubelet ignores that of a PersistentVolume.
	readOnly bool
	local    bool
}

// DatalessDrivers are the CSI drivers known to give a pod only secrets, certificates,
// sockets or an agent's files. The chart's webhooks.yaml lists them too.
var DatalessDrivers = []string{
	"csi.cert-manager.io",
	"csi.oneagent.dynatrace.com",
	"csi.sharedresource.openshift.io",
	"csi.spiffe.io",
	"csi.vso.hashicorp.com",
	"k8s.csi.datadoghq.com",
	"secrets-store-gke.csi.k8s.io",
	"secrets-store.csi.k8s.io",
	"spiffe.csi.cert-manager.io",
}

var unknownSource = source{what: "a volume type that KubeStow does not know"}

func plain(what string, m medium, readOnly bool) source {
	return source{what: what, medium: m, readOnly: readOnly}
}

func csi(driver string, readOnly bool) source {
	return source{what: "CSI driver " + driver, medium: staged, driver: driver, readOnly: readOnly}
}

func migrated(what, driver string, readOnly bool) source {
	s := csi(driver, readOnly)
	s.what = what + ", migrated to " + s.what
	if driver == plugins.AzureFileDriverName {
		s.medium = files
	}
	return s
}

// inlineSource is for every volume but a claim's.
func inlineSource(v *corev1.VolumeSource) source {
	switch {
	case v.ConfigMap != nil:
		return plain("configMap", private, false)
	case v.Secret != nil:
		return plain("secret", private, false)
	case v.Projected != nil:
		return plain("projected", private, false)
	case v.DownwardAPI != nil:
		return plain("downwardAPI", private, false)
	case v.EmptyDir != nil:
		return plain("emptyDir", private, false)
	case v.GitRepo != nil:
		return plain("gitRepo", private, false)
	case v.Image != nil:
		return plain("image", private, false)
	case v.CSI != nil && slices.Contains(DatalessDrivers, v.CSI.Driver):
		return plain("the volume of CSI driver "+v.CSI.Driver, private, false)

	case v.HostPath != nil:
		return plain("hostPath", files, false)
	case v.NFS != nil:
		return plain("nfs", files, v.NFS.ReadOnly)
	case v.CephFS != nil:
		return plain("cephfs", files, v.CephFS.ReadOnly)
	case v.Glusterfs != nil:
		return plain("glusterfs", files, v.Glusterfs.ReadOnly)
	case v.Quobyte != nil:
		return plain("quobyte", files, v.Quobyte.ReadOnly)

	case v.ISCSI != nil:
		return plain("iscsi", block, v.ISCSI.ReadOnly)
	case v.FC != nil:
		return plain("fc", block, v.FC.ReadOnly)
	case v.RBD != nil:
		return plain("rbd", block, v.RBD.ReadOnly)
	case v.ScaleIO != nil:
		return plain("scaleIO", block, v.ScaleIO.ReadOnly)
	case v.StorageOS != nil:
		return plain("storageos", block, v.StorageOS.ReadOnly)
	case v.FlexVolume != nil:
		return plain("flexVolume", block, v.FlexVolume.ReadOnly)
	case v.Flocker != nil:
		return plain("flocker", block, false)
	case v.PhotonPersistentDisk != nil:
		return plain("photonPersistentDisk", block, false)

	case v.CSI != nil:
		return csi(v.CSI.Driver, isTrue(v.CSI.ReadOnly))
	case v.AWSElasticBlockStore != nil:
		return migrated("awsElasticBlockStore", plugins.AWSEBSDriverName, v.AWSElasticBlockStore.ReadOnly)
	case v.AzureDisk != nil:
		return migrated("azureDisk", plugins.AzureDiskDriverName, isTrue(v.AzureDisk.ReadOnly))
	case v.AzureFile != nil:
		return migrated("azureFile", plugins.AzureFileDriverName, v.AzureFile.ReadOnly)
	case v.Cinder != nil:
		return migrated("cinder", plugins.CinderDriverName, v.Cinder.ReadOnly)
	case v.GCEPersistentDisk != nil:
		return migrated("gcePersistentDisk", plugins.GCEPDDriverName, v.GCEPersistentDisk.ReadOnly)
	case v.PortworxVolume != nil:
		return migrated("portworxVolume", plugins.PortworxDriverName, v.PortworxVolume.ReadOnly)
	case v.VsphereVolume != nil:
		return migrated("vsphereVolume", plugins.VSphereDriverName, false)
	}
	return unknownSource
}

func persistentSource(v *corev1.PersistentVolumeSource) source {
	switch {
	case v.Local != nil:
		return source{what: "local volume", medium: block, local: true}
	case v.CSI != nil:
		return csi(v.CSI.Driver, false)
	}
	// Only the type counts, so the rest are looked up by their inline namesakes.
	s := inlineSource(&corev1.VolumeSource{
		HostPath: v.HostPath, NFS: v.NFS, Quobyte: v.Quobyte, FC: v.FC, Flocker: v.Flocker, PhotonPersistentDisk: v.PhotonPersistentDisk,
		AWSElasticBlockStore: v.AWSElasticBlockStore, AzureDisk: v.AzureDisk, GCEPersistentDisk: v.GCEPersistentDisk,
		PortworxVolume: v.PortworxVolume, VsphereVolume: v.VsphereVolume,
		CephFS:     namesake[corev1.CephFSVolumeSource](v.CephFS != nil),
		Glusterfs:  namesake[corev1.GlusterfsVolumeSource](v.Glusterfs != nil),
		ISCSI:      namesake[corev1.ISCSIVolumeSource](v.ISCSI != nil),
		RBD:        namesake[corev1.RBDVolumeSource](v.RBD != nil),
		ScaleIO:    namesake[corev1.ScaleIOVolumeSource](v.ScaleIO != nil),
		StorageOS:  namesake[corev1.StorageOSVolumeSource](v.StorageOS != nil),
		FlexVolume: namesake[corev1.FlexVolumeSource](v.FlexVolume != nil),
		AzureFile:  namesake[corev1.AzureFileVolumeSource](v.AzureFile != nil),
		Cinder:     namesake[corev1.CinderVolumeSource](v.Cinder != nil),
	})
	s.readOnly = false
	return s
}

func namesake[T any](set bool) *T {
	if !set {
		return nil
	}
	return new(T)
}

// provisionedSource is what a storage class's provisioner will make.
func provisionedSource(provisioner string) source {
	if driver, err := csitranslation.New().GetCSINameFromInTreeName(provisioner); err == nil {
		return migrated(provisioner, driver, false)
	}
	// No CSI driver's name has a slash. What other provisioners make shows only once it is bound.
	if strings.Contains(provisioner, "/") || provisioner == "" {
		return source{what: "provisioner " + cmp.Or(provisioner, `""`)}
	}
	return csi(provisioner, false)
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
