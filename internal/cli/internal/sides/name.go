package sides

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/api/v1alpha1"
)

// SyncName reads an argument that names a Sync, also as kubectl prints it.
func SyncName(arg string) (string, error) {
	name := strings.TrimSpace(arg)
	if kind, rest, typed := strings.Cut(name, "/"); typed {
		if slices.Contains([]string{"sync", "syncs"}, strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group)) {
			name = rest
		}
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q is not the name of a Sync", arg)
	}
	return name, nil
}
