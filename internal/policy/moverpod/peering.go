package moverpod

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	copyDir        = "/copy"
	peerKeyDir     = "/var/run/kubestow/peer-key"
	assignmentDir  = "/var/run/kubestow/peers"
	assignmentFile = "assignment"

	assignmentVolume = "peers"
)

// Peering is what a Dataset's pod needs to read from its peers, or to serve them.
type Peering struct {
	// Secret has the key that they share, and Claim leads to the whole directory of the node's copy.
	Secret, Claim string
}

// CopyPod is Pod for a Dataset's copy that is made together with its peers.
func (i Importer) CopyPod(p Peering) *corev1.Pod {
	i.Spec.Peers = moverapi.PeerOptions{
		Address: moverapi.PeerListenAddress, KeyDir: peerKeyDir, File: path.Join(assignmentDir, assignmentFile), BaseDir: path.Join(copyDir, datasetdir.Base),
	}
	pod := i.Pod()
	p.addTo(pod)
	mount(pod, assignmentVolume, assignmentDir, corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{
		Path: assignmentFile, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.annotations['" + moverapi.AssignmentKey + "']"},
	}}}})
	return pod
}

// ServerPod serves a published copy, and can write nothing. It uses none of the fields that say what to import.
func (i Importer) ServerPod(p Peering) *corev1.Pod {
	pod := i.Pod()
	c := &pod.Spec.Containers[0]
	pod.Spec.Volumes, c.VolumeMounts = nil, nil
	c.Args = moverapi.ServeSpec{Dir: copyDir, Address: moverapi.PeerListenAddress, KeyDir: peerKeyDir}.Args()
	p.addTo(pod)
	return pod
}

// HasPeers reports whether a pod is from CopyPod.
func HasPeers(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == assignmentVolume })
}

func (p Peering) addTo(pod *corev1.Pod) {
	mount(pod, "copy", copyDir, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.Claim, ReadOnly: true}})
	mount(pod, "peer-key", peerKeyDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: p.Secret}})
}

func mount(pod *corev1.Pod, name, dir string, source corev1.VolumeSource) {
	c := &pod.Spec.Containers[0]
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
}
