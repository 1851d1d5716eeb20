package moverpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

const (
	// SyncKind is the LabelKind of senders and receivers.
	SyncKind = "Sync"

	sourceDir = "/source"
	// syncGraceSeconds bounds how long a mover keeps a volume from its application.
	syncGraceSeconds = 10
)

// SyncMover describes a Sync's sender or receiver. Its pods are as Importer.Pod describes.
type SyncMover struct {
	Name  string
	Owner *v1alpha1.Sync
	Image Image
	Claim *corev1.PersistentVolumeClaim
	// SecretName is the Secret with the certificates.
	SecretName string
	// Node, if set, is the only one that the scheduler may choose.
	Node string
	// Identity is from Identity.Next.
	Identity Identity
	Tenancy  Tenancy
	// SELinux is that of the claim's application.
	SELinux SELinux
}

// Sender builds a pod that runs spec, whose paths it fills in. It cannot alter the claim.
func (m SyncMover) Sender(spec moverapi.SenderSpec) *corev1.Pod {
	spec.Dir, spec.SyncOptions = sourceDir, inPod(spec.SyncOptions)
	// Pod Security baseline allows DAC_OVERRIDE, but not the narrower DAC_READ_SEARCH.
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "source", MountPath: sourceDir, ReadOnly: true}, "DAC_OVERRIDE")
	c := pod.Spec.SecurityContext
	if c.FSGroup != nil {
		// Kubelet would apply an fsGroup to the application's files. Membership is all that a reader needs.
		c.SupplementalGroups, c.FSGroup = append(c.SupplementalGroups, *c.FSGroup), nil
	}
	if !m.Tenancy.AssignsUsers {
		m.SELinux.share(c)
	}
	return pod
}

// Receiver builds a pod that runs spec, whose paths it fills in.
func (m SyncMover) Receiver(spec moverapi.ReceiverSpec) *corev1.Pod {
	spec.Dir, spec.Listen, spec.SyncOptions = targetDir, moverapi.SyncListenAddress, inPod(spec.SyncOptions)
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "target", MountPath: targetDir}, "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID")
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "sync", ContainerPort: moverapi.SyncPort}}
	return pod
}

func inPod(o moverapi.SyncOptions) moverapi.SyncOptions {
	o.TLSDir, o.StatusAddress, o.ResultFile = credentialsDir, statusapi.ListenAddress, corev1.TerminationMessagePathDefault
	return o
}

// pod starts from an importer's, so that all movers are confined alike.
func (m SyncMover) pod(args []string, data corev1.VolumeMount, rootNeeds ...corev1.Capability) *corev1.Pod {
	pod := Importer{Name: m.Name, Owner: m.Owner, OwnerKind: SyncKind, Image: m.Image, Settings: m.Owner.Spec.Pod, Identity: m.Identity, Tenancy: m.Tenancy}.Pod()
	pod.Labels[v1alpha1.LabelRole], pod.Labels[v1alpha1.LabelSync] = string(v1alpha1.RoleMover), m.Owner.Name
	pod.Spec.TerminationGracePeriodSeconds = new(int64(syncGraceSeconds))
	// A driver may refuse readOnly on a volume that the application has mounted, or
	// apply it to the application's mount too. The container's own mount is read-only anyway.
	readOnly := data.ReadOnly && !slices.ContainsFunc(m.Claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany })
	pod.Spec.Volumes = []corev1.Volume{CredentialsVolume("tls", m.SecretName), {Name: data.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.Claim.Name, ReadOnly: readOnly},
	}}}
	if m.Node != "" {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{m.Node}}},
			}}},
		}}
	}

	c := &pod.Spec.Containers[0]
	c.Args = moverapi.EscapeForKubelet(args)
	c.VolumeMounts = []corev1.VolumeMount{data, {Name: "tls", MountPath: credentialsDir, ReadOnly: true}}
	c.Env = []corev1.EnvVar{{
		Name:      statusapi.PodUIDVariable,
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.uid"}},
	}}
	if user := pod.Spec.SecurityContext.RunAsUser; user != nil && *user == 0 {
		c.SecurityContext.Capabilities.Add = rootNeeds
	}
	return pod
}
