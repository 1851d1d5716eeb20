package podintent

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Role reads the label kubestow.io/role. It is empty if that is absent or malformed.
func Role(meta *metav1.ObjectMeta) v1alpha1.Role {
	if role := v1alpha1.Role(meta.Labels[v1alpha1.LabelRole]); role == v1alpha1.RoleMover || role == v1alpha1.RoleImporter {
		return role
	}
	return ""
}
