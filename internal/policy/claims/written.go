package claims

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/policy/moverpod"
)

// WrittenBy returns those of a pod's claims that it may write.
func WrittenBy(pod *corev1.Pod) []string {
	if isSender(pod) {
		return nil
	}
	return slices.DeleteFunc(OfPod(pod), func(claim string) bool {
		named, writable := false, false
		for i := range pod.Spec.Volumes {
			if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil && source.ClaimName == claim {
				named, writable = true, writable || !source.ReadOnly
			}
		}
		return named && !writable
	})
}

// isSender knows one by its side, as its claim is seldom readOnly. The mounts of any other pod
// say nothing, since an ephemeral container may yet mount the volume writable.
func isSender(pod *corev1.Pod) bool {
	return pod.Labels[moverpod.LabelKind] == moverpod.SyncKind && pod.Labels[moverpod.LabelSide] == "sender"
}
