package webhook

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// checkProfileExists refuses pods while their namespace names a missing Profile,
// as a misspelt name would otherwise lift every limit. An update is refused only
// if it changes what a Profile limits.
func checkProfileExists(s subject) field.ErrorList {
	if s.policy.spec != nil {
		return nil
	}
	if s.old != nil && s.old.Annotations[v1alpha1.AnnotationDisk] == s.pod.Annotations[v1alpha1.AnnotationDisk] {
		return nil
	}
	return field.ErrorList{field.Forbidden(namespacePath, fmt.Sprintf(
		"the namespace's label %s names the Profile %q, which does not exist; create it, or run: kubectl label --overwrite namespace %s %s=%s",
		v1alpha1.LabelProfile, s.policy.name, s.pod.Namespace, v1alpha1.LabelProfile, v1alpha1.DefaultProfileName))}
}
