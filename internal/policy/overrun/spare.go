package overrun

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/headroom"
)

// criticalPriority is that of system-cluster-critical. Kubelet evicts no pod that has as much.
const criticalPriority = 2_000_000_000

// spared says why evicting the pod is not allowed, not safe or of no use. It is empty if none is so.
func (r Rules) spared(o *Overrun, policy headroom.Policy) string {
	pod := o.Pod
	owner := metav1.GetControllerOfNoCopy(pod)
	grace := pod.Spec.TerminationGracePeriodSeconds
	switch {
	case !r.Evict:
		return "eviction is turned off"
	case policy.ProfileOf(pod.Namespace) == "" || pod.Namespace == metav1.NamespaceSystem || pod.Namespace == r.Namespace:
		return "its namespace has not opted in"
	case metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey), owner != nil && owner.Kind == "DaemonSet":
		return "it belongs to its node"
	case pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority:
		return "it has a critical priority"
	case fencing.HasHold(pod) && grace != nil && *grace == 0:
		return "with no grace period, its replacement could start while it still writes"
	case !o.annotated:
		return "it has no " + v1alpha1.AnnotationDisk + " for that pool, so a replacement would go on in the same volume"
	// Our scheduler keeps a replacement off a disk that has no room for its promise.
	case !o.frees() && owner != nil && (!policy.Ours(pod.Spec.SchedulerName) || fencing.ChoseItsNode(pod)):
		return "KubeStow does not place it, so a replacement would go on in the same directory"
	}
	return ""
}
