package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkFailoverHonoured warns when a pod asks for failover and its Profile gives none.
func checkFailoverHonoured(s Subject) field.ErrorList {
	if s.Profile.Spec == nil || s.Fenced != nil || !fencing.AsksForFailover(s.Pod) {
		return nil
	}
	detail := fmt.Sprintf("has no effect, as Profile %q has no spec.fencing", s.Profile.Name)
	if s.Profile.Spec.Fencing != nil {
		detail = fmt.Sprintf("has no effect, as the fencing of Profile %q does not select the pod", s.Profile.Name)
	}
	return field.ErrorList{field.Forbidden(labelsPath.Key(v1alpha1.LabelFailover), detail)}
}
