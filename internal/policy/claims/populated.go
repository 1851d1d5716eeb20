package claims

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
)

// temporaryPrefix starts the name of a temporary claim. The chart's policy stow-manager-imports knows it too.
const temporaryPrefix = "kubestow-fill-"

// PopulatorOf returns the name of the Import that a claim names as its data source, if it does.
func PopulatorOf(claim *corev1.PersistentVolumeClaim) string {
	ref := claim.Spec.DataSourceRef
	if ref == nil || ref.Kind != "Import" || ptr.Deref(ref.APIGroup, "") != v1alpha1.GroupVersion.Group {
		return ""
	}
	return ref.Name
}

// TemporaryName is that of the claim whose volume is filled for such a claim and then
// handed to it, and of the Import that does the filling.
func TemporaryName(claim types.UID) string { return temporaryPrefix + string(claim) }

// FilledFor is the reverse of TemporaryName.
func FilledFor(name string) (claim types.UID, temporary bool) {
	uid, temporary := strings.CutPrefix(name, temporaryPrefix)
	return types.UID(uid), temporary
}
