package rules

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkRoleInTime warns when an existing pod is given a role, whose settings it will never get.
func checkRoleInTime(s Subject) field.ErrorList {
	if role := podintent.Role(&s.Pod.ObjectMeta); s.Old == nil || role == "" || role == podintent.Role(&s.Old.ObjectMeta) {
		return nil
	}
	return field.ErrorList{field.Forbidden(labelsPath.Key(v1alpha1.LabelRole),
		"changes nothing on an existing pod; create the pod again with the label")}
}
