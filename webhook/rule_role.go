package webhook

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkRoleInTime warns when an existing pod is given a role, whose settings it will never get.
func checkRoleInTime(s subject) field.ErrorList {
	if role := podintent.Role(&s.pod.ObjectMeta); s.old == nil || role == "" || role == podintent.Role(&s.old.ObjectMeta) {
		return nil
	}
	return field.ErrorList{field.Forbidden(metadataPath.Child("labels").Key(v1alpha1.LabelRole),
		"changes nothing on an existing pod; create the pod again with the label")}
}
