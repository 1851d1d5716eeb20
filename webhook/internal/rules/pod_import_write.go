package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/webhook/internal/podimport"
)

// checkImportCanWrite warns when an import needs an fsGroup that was not safe to add.
func checkImportCanWrite(s Subject) field.ErrorList {
	request, _ := podimport.Parse(s.Pod) // checkImport reports the errors.
	if request == nil || s.Old != nil {
		return nil
	}
	other, user := request.WithheldFSGroup(s.Pod)
	if other == "" {
		return nil
	}
	return field.ErrorList{field.Required(specPath.Child("securityContext", "fsGroup"), fmt.Sprintf(
		"the import runs as user %d, and may be unable to write volume %q without it; it was not set, as it would change any files that volume %q already holds",
		user, request.Volume.Name, other))}
}
