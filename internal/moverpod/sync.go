package moverpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/moverapi"
	"kubestow.io/kubestow/internal/statusapi"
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
	Name      string
	Owner     *v1alpha1.Sync
	Image     Image
	ClaimName string
	// SecretName holds the certificates.
	SecretName string
	// Node, if set, is the only one that the scheduler may choose.
	Node string
	// Prepared says that an earlier receiver could write the claim.
	Prepared bool
}

// Sender builds a pod that runs spec, whose paths it fills in. It cannot alter the claim.
func (m SyncMover) Sender(spec moverapi.SenderSpec) *corev1.Pod {
	spec.Dir, spec.SyncOptions = sourceDir, inPod(spec.SyncOptions)
	// Pod Security baseline allows DAC_OVERRIDE, but not the narrower DAC_READ_SEARCH.
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "source", MountPath: sourceDir, ReadOnly: true}, "DAC_OVERRIDE")
	if c := pod.Spec.SecurityContext; c.FSGroup != nil {
		// Some drivers apply an fsGroup whatever the mount is. Membership is all that a reader needs.
		c.SupplementalGroups = append(c.SupplementalGroups, *c.FSGroup)
		c.FSGroup, c.FSGroupChangePolicy = nil, nil
	}
	return pod
}

// Receiver builds a pod that runs spec, whose paths it fills in.
func (m SyncMover) Receiver(spec moverapi.ReceiverSpec) *corev1.Pod {
	spec.Dir, spec.Listen, spec.SyncOptions = targetDir, moverapi.SyncListenAddress, inPod(spec.SyncOptions)
	pod := m.pod(spec.Args(), corev1.VolumeMount{Name: "target", MountPath: targetDir}, "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID")
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "sync", ContainerPort: moverapi.SyncPort}}
	if c := pod.Spec.SecurityContext; m.Prepared && m.Owner.Spec.Pod.SecurityContext == nil {
		// The default fsGroup is only to open a new volume. Later it could have kubelet
		// loosen the modes of the copy, with no sender left to put them back.
		c.FSGroup, c.FSGroupChangePolicy = nil, nil
	}
	return pod
}

func inPod(o moverapi.SyncOptions) moverapi.SyncOptions {
	o.TLSDir, o.StatusAddress, o.ResultFile = credentialsDir, statusapi.ListenAddress, corev1.TerminationMessagePathDefault
	return o
}

// pod starts from an importer's, so that all movers are confined alike.
func (m SyncMover) pod(args []string, data corev1.VolumeMount, rootNeeds ...corev1.Capability) *corev1.Pod {
	pod := Importer{Name: m.Name, Owner: m.Owner, OwnerKind: SyncKind, Image: m.Image, Settings: m.Owner.Spec.Pod}.Pod()
	pod.Labels[v1alpha1.LabelRole], pod.Labels[v1alpha1.LabelSync] = string(v1alpha1.RoleMover), m.Owner.Name
	pod.Spec.TerminationGracePeriodSeconds = new(int64(syncGraceSeconds))
	pod.Spec.Volumes = []corev1.Volume{CredentialsVolume("tls", m.SecretName), {Name: data.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.ClaimName, ReadOnly: data.ReadOnly},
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

var syncReasons = []moverapi.Reason{
	moverapi.ReasonSourceUnreadable, moverapi.ReasonRsyncUnusable, moverapi.ReasonIncompatiblePeer, moverapi.ReasonTransferFailed,
	moverapi.ReasonBadState, moverapi.ReasonTooManyDeletions, moverapi.ReasonSourceEmpty, moverapi.ReasonSourceSwapped,
}

// KnownSyncReason is KnownReason for a sender or a receiver.
func KnownSyncReason(reason string) string {
	if slices.Contains(syncReasons, moverapi.Reason(reason)) {
		return reason
	}
	return KnownReason(reason)
}

// SyncEnd is how a sender or a receiver ended. It is zero for one that has not.
type SyncEnd struct {
	// Result is zero if the mover left none.
	Result moverapi.SyncResult
	// Started and Finished are by the node's clock.
	Started, Finished metav1.Time
}

// SyncEndOf reads it, and gives state the reason that only such a mover has.
func SyncEndOf(pod *corev1.Pod, state State) (SyncEnd, State) {
	for _, status := range pod.Status.ContainerStatuses {
		if exit := status.State.Terminated; exit != nil && status.Name == ContainerName {
			// StateOf has already explained a missing result.
			result, _ := moverapi.ParseSyncResult(exit.Message)
			if state.Phase == Failed && slices.Contains(syncReasons, result.Reason) {
				state = because(Failed, string(result.Reason), "%s", result.Message)
			}
			return SyncEnd{Result: result, Started: exit.StartedAt, Finished: exit.FinishedAt}, state
		}
	}
	return SyncEnd{}, state
}
