package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/profile"
)

// checkPriorityClassExists warns when a new pod goes without its role's
// PriorityClass because there is none of that name.
func checkPriorityClassExists(s Subject) field.ErrorList {
	if s.Old != nil || s.Profile.Spec == nil {
		return nil
	}
	class := profile.NeedsOf(s.Pod, s.Profile.Spec).PriorityClass
	if class == "" || s.Facts.PriorityClass(class) != nil || !s.Facts.PriorityOpen(s.Pod.Spec.PriorityClassName) {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("priorityClassName"), fmt.Sprintf(
		"was not set, as Profile %q names the PriorityClass %q, which does not exist; create it", s.Profile.Name, class))}
}
