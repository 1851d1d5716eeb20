package fencing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// IsMover reports a pod that the manager runs for an Import, a Dataset or a Sync. The
// chart's admission policy keeps the label from all others, and the owner exposes
// a pod that got it before there was that policy.
func IsMover(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == pod.Labels[moverpod.LabelKind]
}

// MoverLabelErrors refuses the movers' label on any other pod. It is a fault in either mode.
func MoverLabelErrors(pod *corev1.Pod) field.ErrorList {
	if _, labelled := pod.Labels[moverpod.LabelKind]; !labelled || IsMover(pod) {
		return nil
	}
	return field.ErrorList{field.Forbidden(field.NewPath("metadata", "labels").Key(moverpod.LabelKind),
		"only KubeStow's own movers may have this label; remove it")}
}

// isSender reports a mover of ours that only reads its claim. It runs beside the
// application and follows it from node to node, so the application would wait for it forever.
// It goes by the label alone, as the gate's cache keeps no owners.
func isSender(pod *corev1.Pod) bool {
	return pod.Labels[moverpod.LabelKind] == moverpod.SyncKind && !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return Identity(pod, &v) != "" && (v.PersistentVolumeClaim == nil || !v.PersistentVolumeClaim.ReadOnly && !useOf(&pod.Spec, v.Name).readOnly)
	})
}
