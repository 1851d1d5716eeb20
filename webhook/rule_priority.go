package webhook

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/profile"
)

// checkPriorityClassExists warns when a new pod goes without its role's
// PriorityClass because there is none of that name.
func checkPriorityClassExists(s subject) field.ErrorList {
	if s.old != nil || s.policy.spec == nil {
		return nil
	}
	class := profile.NeedsOf(s.pod, s.policy.spec).PriorityClass
	if class == "" || s.facts.PriorityClass(class) != nil || !s.facts.PriorityOpen(s.pod.Spec.PriorityClassName) {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("priorityClassName"), fmt.Sprintf(
		"was not set, as Profile %q names the PriorityClass %q, which does not exist; create it", s.policy.name, class))}
}
