package rules

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkFencing refuses a new pod whose verdict is denied, or that a hold would not
// protect. Refusing to select a pod that already runs would make nothing safer.
func checkFencing(s Subject) field.ErrorList {
	if s.Fenced == nil || s.Old != nil {
		return nil
	}
	return fencing.Violations(s.Pod, s.Profile.Spec.Fencing, *s.Fenced)
}
