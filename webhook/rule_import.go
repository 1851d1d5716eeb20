package webhook

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// checkImport refuses a new pod that would start without the import that it asks
// for, and edits after which the annotations would not say what a pod imported.
func checkImport(s subject) (errs field.ErrorList) {
	if s.old == nil {
		request, errs := parseImport(s.pod)
		if request != nil && s.template == "" && s.policy.spec != nil && injectedAt(s.pod) < 0 {
			return field.ErrorList{field.Required(specPath.Child("initContainers"), fmt.Sprintf(
				"the container %q was not injected, or another webhook removed it; try again", profile.ImportContainer))}
		}
		return errs
	}
	for _, key := range importKeys {
		before, had := s.old.Annotations[key]
		after, has := s.pod.Annotations[key]
		// One that never had an effect may go.
		if (before != after || had != has) && (has || injectedAt(s.old) >= 0) {
			errs = append(errs, field.Forbidden(annotationPath(key), "cannot change on an existing pod, which imports only before it starts; create the pod again"))
		}
	}
	return errs
}

// checkImportSource holds an injected import to the Profile's allowedSources.
func checkImportSource(s subject) field.ErrorList {
	request, _ := parseImport(s.pod) // checkImport reports the errors.
	if request == nil || s.old != nil || s.policy.spec == nil {
		return nil
	}
	if err := profile.AllowsSource(s.policy.spec, request.source.URL, ""); err != nil {
		return field.ErrorList{field.Forbidden(annotationPath(v1alpha1.AnnotationImportFrom), err.Error())}
	}
	return nil
}

// checkImportCanWrite warns when an import needs an fsGroup that was not safe to add.
func checkImportCanWrite(s subject) field.ErrorList {
	request, _ := parseImport(s.pod) // checkImport reports the errors.
	if request == nil || s.old != nil || !request.lacksFSGroup(s.pod) {
		return nil
	}
	other := request.harmedByFSGroup(s.pod)
	if other == "" {
		return nil
	}
	user, _ := request.identity(s.pod)
	return field.ErrorList{field.Required(specPath.Child("securityContext", "fsGroup"), fmt.Sprintf(
		"the import runs as user %d, and may be unable to write volume %q without it; it was not set, as it would change any files that volume %q already holds",
		user, request.volume.Name, other))}
}
