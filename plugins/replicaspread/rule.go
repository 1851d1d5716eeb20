package replicaspread

import (
	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A rule is the spread that one pod asks for.
type rule struct {
	podintent.Spread
	pod      *corev1.Pod
	revision podintent.Revision
}

func ruleOf(pod *corev1.Pod) (rule, error) {
	spread, err := podintent.ParseSpread(&pod.ObjectMeta)
	if err != nil || spread.Group == "" {
		return rule{}, err
	}
	return rule{Spread: spread, pod: pod, revision: podintent.RevisionOf(pod)}, nil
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
	return !r.revision.Replaces(podintent.RevisionOf(other))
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
