package integration

import (
	"fmt"
	"strings"
	"testing"
)

func TestEmptySafeguardIsRefused(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "")
	const source = "  source:\n    url: https://images.example/a\n"
	for _, each := range []struct{ kind, spec, field string }{
		{"Import", "  target: {claimName: data}\n" + source, "checksum"},
		{"Dataset", "  size: 1Mi\n" + source, "checksum"},
		{"Profile", "  importer:\n    maxDatasetStorage: 1Gi\n", "allowedSources"},
	} {
		manifest := fmt.Sprintf("apiVersion: kubestow.io/v1alpha1\nkind: %s\nmetadata: {name: empty}\nspec:\n%s", each.kind, each.spec)
		for _, verb := range []string{"create", "apply", "apply --server-side"} {
			for _, line := range []string{"", "    " + each.field + ":\n", "    " + each.field + `: ""` + "\n"} {
				send := c.Command(t.Context(), "kubectl", append(strings.Fields(verb), "--dry-run=server", "--filename=-", "--namespace", namespace)...)
				send.Stdin = strings.NewReader(manifest + line)
				if out, err := send.CombinedOutput(); (err != nil) != (line != "") || err != nil && !strings.Contains(string(out), each.field) {
					t.Errorf("%s of a %s with %q: got %v, %s", verb, each.kind, line, err, out)
				}
			}
		}
	}
}
