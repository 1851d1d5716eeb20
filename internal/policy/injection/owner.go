package injection

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// The kinds of workload that can be rolled.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
)

// OwnerOf returns the workload that made a pod, or zero if it is of none of the
// three kinds. A Deployment is known from its ReplicaSet's name, which saves
// watching every ReplicaSet.
func OwnerOf(pod *corev1.Pod) sidecarapi.Owner {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.APIVersion != appsv1.SchemeGroupVersion.String() {
		return sidecarapi.Owner{}
	}
	if controller.Kind == KindStatefulSet || controller.Kind == KindDaemonSet {
		return sidecarapi.Owner{Kind: controller.Kind, Name: controller.Name}
	}
	name, ok := strings.CutSuffix(controller.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if controller.Kind == "ReplicaSet" && ok {
		return sidecarapi.Owner{Kind: KindDeployment, Name: name}
	}
	return sidecarapi.Owner{}
}
