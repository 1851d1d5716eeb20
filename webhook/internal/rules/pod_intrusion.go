package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkIntrusion refuses the writers that no gate can stop: a pod with nodeName
// on a held pod's volume, and an ephemeral container on one that its pod only read.
func checkIntrusion(s Subject) field.ErrorList {
	const share = "if two writers do no harm, name the volume in the pod's annotation " + v1alpha1.AnnotationSharedVolumes
	switch {
	case len(s.Intrudes) == 0 || s.Pod == s.Old:
		return nil
	case s.Old == nil:
		return field.ErrorList{field.Forbidden(specPath.Child("nodeName"), fmt.Sprintf(
			"a pod with nodeName cannot be made to wait for the held pod that writes %s; use node affinity instead or, %s", fencing.Describe(s.Intrudes), share))}
	}
	return field.ErrorList{field.Forbidden(specPath.Child("ephemeralContainers"), fmt.Sprintf(
		"the container could write %s, which the pod only reads; give it no privileges and only read-only mounts or, %s", fencing.Describe(s.Intrudes), share))}
}
