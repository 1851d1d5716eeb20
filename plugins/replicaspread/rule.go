package replicaspread

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/podintent"
)

// A rule is the spread that one pod asks for.
type rule struct {
	podintent.Spread
	pod      *corev1.Pod
	revision revision
}

func ruleOf(pod *corev1.Pod) (rule, error) {
	spread, err := podintent.ParseSpread(&pod.ObjectMeta)
	if err != nil || spread.Group == "" {
		return rule{}, err
	}
	return rule{Spread: spread, pod: pod, revision: revisionOf(pod)}, nil
}

// domainOf returns false for a node that lacks the label to spread by.
func (r *rule) domainOf(node *corev1.Node) (string, bool) {
	if r.By == "" {
		return node.Name, true
	}
	domain, ok := node.Labels[r.By]
	return domain, ok
}

// isRival reports whether another pod takes one of this pod's slots. A
// terminating one does until it is gone. Other revisions of the same Deployment
// do not, or a rollout with no spare node would never finish.
func (r *rule) isRival(other *corev1.Pod) bool {
	if other.Labels[v1alpha1.LabelReplicaGroup] != r.Group || other.Namespace != r.pod.Namespace || other.UID == r.pod.UID {
		return false
	}
	theirs := revisionOf(other)
	return theirs.Deployment != r.revision.Deployment || theirs.Hash == r.revision.Hash
}

func (r *rule) rivalsOn(node fwk.NodeInfo) int {
	count := 0
	for _, info := range node.GetPods() {
		if r.isRival(info.GetPod()) {
			count++
		}
	}
	return count
}

// A revision is empty for a pod that no Deployment made.
type revision struct {
	Deployment string
	Hash       string
}

// revisionOf relies on a Deployment naming each ReplicaSet after itself and the hash.
func revisionOf(pod *corev1.Pod) revision {
	hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if hash == "" {
		return revision{}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return revision{}
	}
	return revision{Deployment: strings.TrimSuffix(owner.Name, "-"+hash), Hash: hash}
}
