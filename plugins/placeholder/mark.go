package placeholder

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/scaleup"
)

// markPatch is a strategic merge patch. It goes to a pod's status, which takes annotations too.
type markPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status struct {
		Conditions []conditionPatch `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

type conditionPatch struct {
	Directive          string                 `json:"$patch,omitempty"`
	Type               string                 `json:"type"`
	Status             corev1.ConditionStatus `json:"status,omitempty"`
	Reason             scaleup.Reason         `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime,omitzero"`
}

func isMarked(pod *corev1.Pod) bool {
	return scaleup.Condition(pod) != nil || pod.Annotations[scaleup.DelayKey] == scaleup.Delay
}

// mark shows an answer on its pod, and hides the pod from the Cluster Autoscaler or not. A user's own delay stays.
func (c *controller) mark(ctx context.Context, pod *corev1.Pod, answer scaleup.Answer, hide bool) error {
	var patch markPatch
	patch.Metadata.ResourceVersion = pod.ResourceVersion
	if delay := pod.Annotations[scaleup.DelayKey]; hide && delay == "" {
		patch.Metadata.Annotations = map[string]*string{scaleup.DelayKey: new(scaleup.Delay)}
	} else if !hide && delay == scaleup.Delay {
		patch.Metadata.Annotations = map[string]*string{scaleup.DelayKey: nil}
	}
	next := conditionPatch{Type: v1alpha1.PodNodeRequested, Status: corev1.ConditionFalse, Reason: answer.Reason, Message: answer.Message, LastTransitionTime: metav1.Now()}
	if answer.Request != nil {
		next.Status = corev1.ConditionTrue
	}
	old := scaleup.Condition(pod)
	// Giving up is recorded nowhere else.
	final := old != nil && old.Reason == string(scaleup.GaveUp) && answer.Reason != ""
	switch {
	case answer.Reason == "" && old != nil:
		patch.Status.Conditions = []conditionPatch{{Directive: "delete", Type: next.Type}}
	case answer.Reason != "" && !final && (old == nil || old.Message != answer.Message):
		patch.Status.Conditions = []conditionPatch{next}
	case patch.Metadata.Annotations == nil:
		return nil
	}

	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, data, metav1.PatchOptions{}, "status"); err != nil {
		if unlessStale(err) == nil {
			return nil
		}
		return fmt.Errorf("marking pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	if len(patch.Status.Conditions) > 0 {
		c.announce(pod, answer)
	}
	return nil
}

func (c *controller) announce(pod *corev1.Pod, answer scaleup.Answer) {
	switch answer.Reason {
	case "", scaleup.Queued:
	case scaleup.Requested:
		c.Events.Eventf(pod, nil, corev1.EventTypeNormal, "NodeRequested", "RequestNode", "%s", answer.Message)
	default:
		c.Events.Eventf(pod, nil, corev1.EventTypeNormal, "NodeNotRequested", "RequestNode", "%.1000s", answer.Message)
	}
}
