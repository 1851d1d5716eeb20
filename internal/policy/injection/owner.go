package injection

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of workload that can be rolled.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
)

// Owner names a workload within its namespace.
type Owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (o Owner) String() string { return o.Kind + " " + o.Name }

// OwnerOf returns the workload that made a pod, or zero if it is of none of the
// three kinds. A Deployment is known from its ReplicaSet's name, which saves
// watching every ReplicaSet.
func OwnerOf(pod *corev1.Pod) Owner {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.APIVersion != appsv1.SchemeGroupVersion.String() {
		return Owner{}
	}
	if controller.Kind == KindStatefulSet || controller.Kind == KindDaemonSet {
		return Owner{controller.Kind, controller.Name}
	}
	name, ok := strings.CutSuffix(controller.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if controller.Kind == "ReplicaSet" && ok {
		return Owner{KindDeployment, name}
	}
	return Owner{}
}
