package profile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Traits are what the caller has found out about a pod.
type Traits struct {
	// Storage is set for a pod with a replica group, a disk need or a claim from a pool.
	Storage bool
}

// A setting changes one thing about a pod and reports whether it did. Applied
// to its own result, it changes nothing.
type setting struct {
	name  string
	apply func(*corev1.Pod, *v1alpha1.ProfileSpec, Traits) bool
}

var settings = []setting{
	{"schedulerName", route},
}

// Apply changes a new pod as an effective Profile asks, and lists the changes in
// the annotation kubestow.io/applied. It returns those that this call made.
func Apply(pod *corev1.Pod, spec *v1alpha1.ProfileSpec, traits Traits) []string {
	var changed []string
	for _, s := range settings {
		if s.apply(pod, spec, traits) {
			changed = append(changed, s.name)
		}
	}
	if len(changed) == 0 {
		return nil
	}

	// The webhook can be called twice for one pod, so earlier entries stay.
	earlier := strings.Split(pod.Annotations[v1alpha1.AnnotationApplied], ",")
	var applied []string
	for _, s := range settings {
		if slices.Contains(changed, s.name) || slices.Contains(earlier, s.name) {
			applied = append(applied, s.name)
		}
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationApplied, strings.Join(applied, ","))
	return changed
}
