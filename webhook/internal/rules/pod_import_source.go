package rules

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/podimport"
)

// checkImportSource limits an injected import to the Profile's allowedSources.
func checkImportSource(s Subject) field.ErrorList {
	request, _ := podimport.Parse(s.Pod) // checkImport reports the errors.
	if request == nil || s.Old != nil || s.Profile.Spec == nil {
		return nil
	}
	if err := profile.AllowsSource(s.Profile.Spec, request.Source.URL, ""); err != nil {
		return field.ErrorList{field.Forbidden(annotationsPath.Key(v1alpha1.AnnotationImportFrom), err.Error())}
	}
	return nil
}
