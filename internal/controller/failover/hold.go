package failover

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

// tendHold gives a selected pod the hold that it lacks, as it is older than its
// verdict, and says if nothing but that hold keeps it from a Node that is gone.
func (s *survey) tendHold(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.Fencing, result fencing.Result) []notice {
	if !result.Held() {
		return nil
	}
	if !fencing.HasHold(pod) || !fencing.IsMarkedHeld(pod) {
		if err := s.addHold(ctx, pod, settings); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot give a pod its hold", "pod", client.ObjectKeyFromObject(pod))
			s.queue.AddAfter(named(pod.Namespace), minSurveyDelay)
		}
	}
	name := pod.Spec.NodeName
	if node, err := s.nodes.status(name); name == "" || err != nil || node.UID != "" {
		return nil
	}
	return []notice{{about: podReference(pod.Namespace, pod.Name, pod.UID), Decision: nodeloss.Decide(nodeloss.ReasonNodeDeleted,
		"the Node %s was deleted, but its machine may still write %.400s, so the pod is held; %s", name, fencing.Describe(result.Blamed()), fencing.OutOfServiceAdvice(name))}}
}

// addHold changes pod too, if it succeeds. It asks the API server first, as a toleration cannot be taken back.
func (c *controllers) addHold(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.Fencing) error {
	result, err := fencing.Classify(pod, settings, storage.Through(ctx, c.live))
	if err != nil || !result.Held() {
		return err
	}
	held := pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&held.ObjectMeta, v1alpha1.AnnotationFencing, string(result.Verdict))
	fencing.AddHold(held)
	var change struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Tolerations []corev1.Toleration `json:"tolerations"`
		} `json:"spec"`
	}
	change.Metadata.ResourceVersion, change.Metadata.Annotations, change.Spec.Tolerations = pod.ResourceVersion, held.Annotations, held.Spec.Tolerations
	patch, err := json.Marshal(change)
	if err != nil {
		return err
	}
	if _, err := c.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	*pod = *held
	c.events.announce(ctx, notice{about: held, Decision: nodeloss.Decide(nodeloss.ReasonHoldAdded,
		"this %s pod is now held if its node is lost, because of %.500s", result.Verdict, fencing.Describe(result.Blamed()))})
	return nil
}

// nodesChanged looks at the pods that a deleted Node has left.
func (s *survey) nodesChanged(names ...string) {
	for _, name := range names {
		if node, err := s.nodes.status(name); err == nil && node.UID == "" {
			s.queue.add(s.podIndex.NamespacesOn(name)...)
		}
	}
}
