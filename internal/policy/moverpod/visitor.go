package moverpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Visitor builds a pod that a user runs on a claim, and the manager has no part in. Like a sender,
// it leaves the owners and labels of the files as they are. args is given the paths of the volume and the Secret.
func (m SyncMover) Visitor(writes bool, args func(dir, tlsDir string) []string) *corev1.Pod {
	pod := m.Sender(moverapi.SenderSpec{})
	delete(pod.Labels, LabelKind)
	delete(pod.Labels, v1alpha1.LabelSync)
	delete(pod.Annotations, AnnotationIdentity)
	c := &pod.Spec.Containers[0]
	c.Args, c.Env, c.VolumeMounts[0].ReadOnly = moverapi.EscapeForKubelet(args(sourceDir, credentialsDir)), nil, !writes
	if writes && c.SecurityContext.Capabilities.Add != nil {
		c.SecurityContext.Capabilities.Add = []corev1.Capability{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID"}
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			// A pod that could write a Sync's target would promote it.
			claim.ReadOnly = !writes
		}
	}
	if m.SecretName == "" {
		DropCredentials(pod)
	}
	return pod
}

// DropCredentials takes the Secret from a sender's or a receiver's pod that meets no peer.
func DropCredentials(pod *corev1.Pod) {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil })
	name, c := pod.Spec.Volumes[i].Name, &pod.Spec.Containers[0]
	pod.Spec.Volumes = slices.Delete(pod.Spec.Volumes, i, i+1)
	c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == name })
}
