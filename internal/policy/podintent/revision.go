package podintent

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Revision is empty for a pod that no Deployment made.
type Revision struct {
	Deployment string
	Hash       string
}

// RevisionOf relies on a Deployment naming each ReplicaSet after itself and the hash.
func RevisionOf(pod *corev1.Pod) Revision {
	hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if hash == "" {
		return Revision{}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return Revision{}
	}
	return Revision{Deployment: strings.TrimSuffix(owner.Name, "-"+hash), Hash: hash}
}

// Replaces reports whether the other is another revision of the same Deployment.
func (r Revision) Replaces(other Revision) bool {
	return other.Deployment == r.Deployment && other.Hash != r.Hash
}
