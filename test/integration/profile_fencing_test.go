package integration

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestProfileSchemaChecksFencing(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	create := func(settings string) error {
		return c.Client.Create(t.Context(), rawProfile(t, "fencing-schema", "fencing: {"+settings+"}"), client.DryRunAll)
	}
	term := func(text string) string { return "podSelector: {matchExpressions: [{" + text + "}]}" }
	for settings, want := range map[string]string{
		`failoverAfter: 10`:                           "must be of type string",
		`failoverAfter: 1d`:                           "such as 10s",
		`failoverAfter: 500ms`:                        "at least 1s",
		`failoverAfter: -10s`:                         "at least 1s",
		`datalessDrivers: [a/b]`:                      "datalessDrivers[0]",
		`deny: [mixed]`:                               `"Mixed"`,
		`deny: [Mixed, Mixed]`:                        "Duplicate value",
		`fenced: [{storageClasses: [a]}]`:             "driver: Required",
		`fenced: [{driver: kubernetes.io/rbd}]`:       "fenced[0].driver",
		`fenced: [{driver: a, storageClasses: [A]}]`:  "storageClasses[0]",
		`podSelector: {matchLabels: {a/b/c: x}}`:      "must be a label key",
		`podSelector: {matchLabels: {a: "x,z"}}`:      "matchLabels.a",
		`podSelector: {matchLabels: {a: true}}`:       "must be of type string",
		term(`key: "a b", operator: Exists`):          "must be a label key",
		term(`key: a, operator: in, values: [b]`):     `"NotIn"`,
		term(`key: a, operator: In`):                  "need values",
		term(`key: a, operator: Exists, values: [b]`): "take none",
	} {
		wantInvalid(t, create(settings), "spec.fencing", want)
	}
	for _, settings := range []string{
		``, `podSelector: {}`, term(`key: example.com/a, operator: NotIn, values: [b, ""]`), `failoverAfter: 1m30s, deny: [], datalessDrivers: [keys.example]`,
		`fenced: [{driver: linstor.csi.linbit.com, storageClasses: [replicated]}], evictMixedVolumeTypes: true, deny: [Mixed, Unfenced]`,
	} {
		must(t, create(settings))
	}
}
