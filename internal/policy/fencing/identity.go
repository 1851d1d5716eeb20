package fencing

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// Identity names the storage behind one of a pod's volumes, in words fit for a
// message. Two volumes of a namespace are the same if it is equal, and Gate.Aliases
// finds the others that are. It is empty for a volume that ends with its pod.
//
// It leaves out what only leads to the storage, such as portals and monitors, as
// to take two volumes for one costs a wait, and the reverse costs data.
func Identity(pod *corev1.Pod, volume *corev1.Volume) string {
	switch v := &volume.VolumeSource; {
	case v.PersistentVolumeClaim != nil:
		return claimPrefix + v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		return claimPrefix + ephemeral.VolumeClaimName(pod, volume)
	case inlineSource(v).medium == private:
		return ""
	case v.HostPath != nil:
		return "hostPath " + rooted(v.HostPath.Path)
	case v.NFS != nil:
		return "nfs " + strings.ToLower(v.NFS.Server) + ":" + rooted(v.NFS.Path)
	case v.CephFS != nil:
		return "cephfs " + rooted(v.CephFS.Path)
	case v.Glusterfs != nil:
		return "glusterfs " + rooted(v.Glusterfs.Path)
	case v.Quobyte != nil:
		return "quobyte " + v.Quobyte.Volume
	case v.ISCSI != nil:
		return fmt.Sprintf("iscsi %s lun %d", v.ISCSI.IQN, v.ISCSI.Lun)
	case v.FC != nil && v.FC.Lun != nil && len(v.FC.TargetWWNs) > 0:
		return fmt.Sprintf("fc %v lun %d", slices.Sorted(slices.Values(v.FC.TargetWWNs)), *v.FC.Lun)
	case v.FC != nil:
		return fmt.Sprintf("fc %v", slices.Sorted(slices.Values(v.FC.WWIDs)))
	case v.RBD != nil:
		return "rbd " + cmp.Or(v.RBD.RBDPool, "rbd") + "/" + v.RBD.RBDImage
	case v.ScaleIO != nil:
		return "scaleIO " + v.ScaleIO.System + "/" + v.ScaleIO.VolumeName
	case v.StorageOS != nil:
		return "storageos " + cmp.Or(v.StorageOS.VolumeNamespace, pod.Namespace) + "/" + v.StorageOS.VolumeName
	case v.FlexVolume != nil:
		return fmt.Sprintf("flexVolume %s %v", v.FlexVolume.Driver, v.FlexVolume.Options)
	case v.Flocker != nil:
		return "flocker " + cmp.Or(v.Flocker.DatasetUUID, v.Flocker.DatasetName)
	case v.PhotonPersistentDisk != nil:
		return "photonPersistentDisk " + v.PhotonPersistentDisk.PdID
	case v.CSI != nil:
		return fmt.Sprintf("csi %s %v", v.CSI.Driver, v.CSI.VolumeAttributes)
	case v.AWSElasticBlockStore != nil:
		return "awsElasticBlockStore " + path.Base(v.AWSElasticBlockStore.VolumeID)
	case v.AzureDisk != nil:
		return "azureDisk " + strings.ToLower(v.AzureDisk.DataDiskURI)
	case v.AzureFile != nil:
		return "azureFile " + v.AzureFile.ShareName
	case v.Cinder != nil:
		return "cinder " + v.Cinder.VolumeID
	case v.GCEPersistentDisk != nil:
		return "gcePersistentDisk " + v.GCEPersistentDisk.PDName
	case v.PortworxVolume != nil:
		return "portworxVolume " + v.PortworxVolume.VolumeID
	case v.VsphereVolume != nil:
		return "vsphereVolume " + v.VsphereVolume.VolumePath
	}
	// The pods of one template at least agree on the name.
	return "unknown volume " + volume.Name
}

// Identities returns those of a pod's volumes that outlive it, sorted, each once.
func Identities(pod *corev1.Pod) []string {
	var all []string
	for i := range pod.Spec.Volumes {
		if identity := Identity(pod, &pod.Spec.Volumes[i]); identity != "" {
			all = append(all, identity)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func rooted(p string) string { return path.Join("/", p) }
