package fencing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Selects reports whether a pod is governed. The settings are
// those of profile.Effective, and nil if fencing is off.
//
// It never selects our own movers. A Sync's runs beside the application, so behind
// the gate one of them would wait forever. Their controllers keep them to one writer.
func Selects(settings *v1alpha1.Fencing, pod *corev1.Pod) bool {
	if settings == nil || IsMover(pod) {
		return false
	}
	for key, want := range settings.PodSelector.MatchLabels {
		if value, has := pod.Labels[key]; !has || value != string(want) {
			return false
		}
	}
	for _, term := range settings.PodSelector.MatchExpressions {
		value, found := pod.Labels[term.Key]
		if len(term.Values) > 0 {
			found = found && slices.Contains(term.Values, v1alpha1.LabelValue(value))
		}
		if wanted := term.Operator == metav1.LabelSelectorOpIn || term.Operator == metav1.LabelSelectorOpExists; found != wanted {
			return false
		}
	}
	return true
}

// AsksForFailover reports whether a pod has the label that a Profile selects by default.
func AsksForFailover(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.LabelFailover] == "true" }

// SharedVolumes returns the names in a pod's annotation kubestow.io/shared-volumes.
func SharedVolumes(annotations map[string]string) []string {
	var names []string
	for name := range strings.SplitSeq(annotations[v1alpha1.AnnotationSharedVolumes], ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
