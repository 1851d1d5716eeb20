package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/mesh"
	"kubestow.io/kubestow/internal/policy/profile"
)

// checkImportHasNetwork warns of a mesh that cuts an injected import off. It refuses nothing:
// a volume that is already filled needs no network, and the mesh's own settings may exempt the source.
func checkImportHasNetwork(s Subject) field.ErrorList {
	o := mesh.ObstacleTo(s.Pod, profile.ImportContainer)
	if o == nil || o.Excludes {
		return nil
	}
	return field.ErrorList{field.Required(annotationsPath, fmt.Sprintf("the import will have no network, as %s; %s", o.Cause, o.Fix))}
}
