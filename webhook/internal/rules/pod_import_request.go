package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/podimport"
)

// checkImport refuses a new pod that would start without the import that it asks
// for, and edits after which the annotations would not say what a pod imported.
func checkImport(s Subject) (errs field.ErrorList) {
	if s.Old == nil {
		request, errs := podimport.Parse(s.Pod)
		if request != nil && s.Template == "" && s.Profile.Spec != nil && podimport.InjectedAt(s.Pod) < 0 {
			return field.ErrorList{field.Required(specPath.Child("initContainers"), fmt.Sprintf(
				"the container %q was not injected, or another webhook removed it; try again", profile.ImportContainer))}
		}
		return errs
	}
	for _, key := range podimport.Keys {
		before, had := s.Old.Annotations[key]
		after, has := s.Pod.Annotations[key]
		// One that never had an effect may go.
		if (before != after || had != has) && (has || podimport.InjectedAt(s.Old) >= 0) {
			errs = append(errs, field.Forbidden(annotationsPath.Key(key), "cannot change on an existing pod, which imports only before it starts; create the pod again"))
		}
	}
	return errs
}
