package moverpod

import (
	"cmp"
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

	sourceDir    = "/source"
	sourceDevice = "/dev/kubestow-source"
	stateDir     = "/state"

	// These bound how long a mover keeps a volume from its application. A receiver ends at once
	// unless it is switching to a snapshot, which for a device means writing all that has changed.
	senderGraceSeconds   = 10
	receiverGraceSeconds = 60
	deviceGraceSeconds   = 600
)

// SyncMover describes a Sync's sender or receiver. Its pods are as Importer.Pod describes.
type SyncMover struct {
	Name  string
	Owner *v1alpha1.Sync
	Image Image
	Claim *corev1.PersistentVolumeClaim
	// Block is set if its volumeMode is. A receiver then keeps its state in the claim StateClaim.
	Block      bool
	StateClaim string
	// Reach, if set, has the nodes that the scheduler may choose from.
	Reach *corev1.NodeSelector
	// SecretName is the Secret with the certificates.
	SecretName string
	// Node, if set, is the only one that it may choose.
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
	if m.Block {
		spec.Dir = sourceDevice
	}
	// Pod Security baseline allows DAC_OVERRIDE, but not the narrower DAC_READ_SEARCH.
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "source", MountPath: spec.Dir, ReadOnly: true}, "DAC_OVERRIDE")
	pod.Spec.TerminationGracePeriodSeconds = new(int64(senderGraceSeconds))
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
	if m.Block {
		spec.Dir, spec.StateDir = devicePath, stateDir
	}
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "target", MountPath: spec.Dir}, "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID")
	pod.Spec.TerminationGracePeriodSeconds = new(int64(receiverGraceSeconds))
	if m.Block {
		m.addState(pod)
	}
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "sync", ContainerPort: moverapi.SyncPort}}
	return pod
}

// addState mounts the claim that has the state of a device.
func (m SyncMover) addState(pod *corev1.Pod) {
	pod.Spec.TerminationGracePeriodSeconds = new(int64(deviceGraceSeconds))
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "state", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.StateClaim},
	}})
	c := &pod.Spec.Containers[0]
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "state", MountPath: stateDir})
	if s := pod.Spec.SecurityContext; !m.Tenancy.AssignsUsers {
		// That volume is KubeStow's own, and kubelet applies no fsGroup to a device.
		s.FSGroup = new(*cmp.Or(s.FSGroup, s.RunAsGroup, s.RunAsUser, new(int64(User))))
	}
}

func inPod(o moverapi.SyncOptions) moverapi.SyncOptions {
	o.TLSDir, o.StatusAddress, o.ResultFile = credentialsDir, statusapi.ListenAddress, corev1.TerminationMessagePathDefault
	return o
}

// pod starts from an importer's, so that all movers are confined alike.
func (m SyncMover) pod(args []string, data corev1.VolumeMount, rootNeeds ...corev1.Capability) *corev1.Pod {
	pod := Importer{Name: m.Name, Owner: m.Owner, OwnerKind: SyncKind, Image: m.Image, Settings: m.Owner.Spec.Pod, Identity: m.Identity, Tenancy: m.Tenancy}.Pod()
	pod.Labels[v1alpha1.LabelRole], pod.Labels[v1alpha1.LabelSync] = string(v1alpha1.RoleMover), m.Owner.Name
	// A driver may refuse readOnly on a volume that the application has mounted, or
	// apply it to the application's mount too. The container's own mount is read-only anyway.
	readOnly := data.ReadOnly && !slices.ContainsFunc(m.Claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany })
	pod.Spec.Volumes = []corev1.Volume{CredentialsVolume("tls", m.SecretName), {Name: data.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.Claim.Name, ReadOnly: readOnly},
	}}}
	nodes := m.Reach.DeepCopy()
	if m.Node != "" {
		nodes = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{m.Node}}},
		}}}
	}
	if nodes != nil {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nodes}}
	}

	c := &pod.Spec.Containers[0]
	c.Args = moverapi.EscapeForKubelet(args)
	c.VolumeMounts = []corev1.VolumeMount{data, {Name: "tls", MountPath: credentialsDir, ReadOnly: true}}
	if m.Block {
		c.VolumeMounts, c.VolumeDevices = c.VolumeMounts[1:], []corev1.VolumeDevice{{Name: data.Name, DevicePath: data.MountPath}}
	}
	c.Env = []corev1.EnvVar{{
		Name:      statusapi.PodUIDVariable,
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.uid"}},
	}}
	if user := pod.Spec.SecurityContext.RunAsUser; user != nil && *user == 0 {
		c.SecurityContext.Capabilities.Add = rootNeeds
	}
	return pod
}
