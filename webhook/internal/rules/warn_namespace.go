package rules

import (
	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Namespace warns of a label that names a missing Profile. It does not refuse,
// since one apply may create the namespace first.
func Namespace(name string, governing profile.Governing) (j Judgement) {
	if governing.Missing() {
		j.warn("ProfileMissing", "metadata.labels[%s]: the Profile %q does not exist, so new pods in %q will be refused; create it, or use %q",
			v1alpha1.LabelProfile, governing.Name, name, v1alpha1.DefaultProfileName)
	}
	return j
}
