package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// checkProfileExists refuses pods while their namespace names a missing Profile,
// as a misspelt name would otherwise lift every limit. An update is refused only
// if it changes what a Profile limits.
func checkProfileExists(s Subject) field.ErrorList {
	if s.Profile.Spec != nil {
		return nil
	}
	if s.Old != nil && s.Old.Annotations[v1alpha1.AnnotationDisk] == s.Pod.Annotations[v1alpha1.AnnotationDisk] {
		return nil
	}
	return field.ErrorList{field.Forbidden(namespacePath, fmt.Sprintf(
		"the namespace's label %s names the Profile %q, which does not exist; create it, or run: kubectl label --overwrite namespace %s %s=%s",
		v1alpha1.LabelProfile, s.Profile.Name, s.Pod.Namespace, v1alpha1.LabelProfile, v1alpha1.DefaultProfileName))}
}
