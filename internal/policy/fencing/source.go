package fencing

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/utils/ptr"
)

// A medium says what it takes for a node not to mount a volume for writing.
type medium int

const (
	// unknown is never read-only.
	unknown medium = iota
	// private has nothing that outlives the pod.
	private
	// files is a file share or a host's file: read-only container mounts are enough.
	files
	// tree is a host's directory. What is mounted below it stays writable unless those mounts are recursive.
	tree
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
		return hostSource(v.HostPath)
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
		return plain("local volume", block, false)
	case v.CSI != nil:
		return csi(v.CSI.Driver, false)
	}
	s := inlineSource(new(asInline(v)))
	s.readOnly = false
	return s
}

// asInline gives the inline namesake of a source, with the fields that Identity reads. It is zero if there is none.
func asInline(v *corev1.PersistentVolumeSource) corev1.VolumeSource {
	inline := corev1.VolumeSource{
		HostPath: v.HostPath, NFS: v.NFS, Quobyte: v.Quobyte, FC: v.FC, Flocker: v.Flocker, PhotonPersistentDisk: v.PhotonPersistentDisk,
		AWSElasticBlockStore: v.AWSElasticBlockStore, AzureDisk: v.AzureDisk, GCEPersistentDisk: v.GCEPersistentDisk,
		PortworxVolume: v.PortworxVolume, VsphereVolume: v.VsphereVolume,
	}
	switch {
	case v.CephFS != nil:
		inline.CephFS = &corev1.CephFSVolumeSource{Path: v.CephFS.Path}
	case v.Glusterfs != nil:
		inline.Glusterfs = &corev1.GlusterfsVolumeSource{Path: v.Glusterfs.Path}
	case v.ISCSI != nil:
		inline.ISCSI = &corev1.ISCSIVolumeSource{IQN: v.ISCSI.IQN, Lun: v.ISCSI.Lun}
	case v.RBD != nil:
		inline.RBD = &corev1.RBDVolumeSource{RBDPool: v.RBD.RBDPool, RBDImage: v.RBD.RBDImage}
	case v.ScaleIO != nil:
		inline.ScaleIO = &corev1.ScaleIOVolumeSource{System: v.ScaleIO.System, VolumeName: v.ScaleIO.VolumeName}
	case v.StorageOS != nil:
		inline.StorageOS = &corev1.StorageOSVolumeSource{VolumeNamespace: v.StorageOS.VolumeNamespace, VolumeName: v.StorageOS.VolumeName}
	case v.FlexVolume != nil:
		inline.FlexVolume = &corev1.FlexVolumeSource{Driver: v.FlexVolume.Driver, Options: v.FlexVolume.Options}
	case v.AzureFile != nil:
		inline.AzureFile = &corev1.AzureFileVolumeSource{ShareName: v.AzureFile.ShareName}
	case v.Cinder != nil:
		inline.Cinder = &corev1.CinderVolumeSource{VolumeID: v.Cinder.VolumeID}
	}
	return inline
}

// hostSource tells apart the paths that a read-only mount protects from those that it does not.
func hostSource(v *corev1.HostPathVolumeSource) source {
	switch ptr.Deref(v.Type, corev1.HostPathUnset) {
	case corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket, corev1.HostPathCharDev:
		return plain("hostPath", files, false)
	case corev1.HostPathBlockDev:
		return plain("hostPath", unknown, false)
	}
	if systemPath.MatchString(v.Path) {
		return plain("hostPath", files, false)
	}
	return plain("hostPath", tree, false)
}

// systemPath matches the operating system's own directories, below which no one mounts data.
// Countless pods read /etc/localtime or /proc. The chart's _needs-manager.tpl has it too.
var systemPath = regexp.MustCompile(`^/(etc|proc|sys|lib|usr/lib|usr/share)(/|$)`)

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
