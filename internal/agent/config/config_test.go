package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const header = "apiVersion: config.kubestow.io/v1alpha1\nkind: AgentConfiguration\n"

func TestParse(t *testing.T) {
	got, err := Parse([]byte(header + `pools:
- {name: node, path: /var/lib/kubelet/, capacity: null}
- {name: data, path: /data, capacity: 1.5Gi, minFree: 2.5%, minFreeInodes: 1000, storageClasses: [local-path]}
- {name: fast, path: /fast, capacity: 1000000000000, minFree: 0}
`))
	if err != nil {
		t.Fatal(err)
	}
	want := []Pool{
		{Name: "node", Path: "/var/lib/kubelet"},
		{Name: "data", Path: "/data", Capacity: 3 << 29, MinFree: &Margin{Percent: 2.5}, MinFreeInodes: &Margin{Amount: 1000}, StorageClasses: []string{"local-path"}},
		{Name: "fast", Path: "/fast", Capacity: 1e12, MinFree: &Margin{}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRefusedPools(t *testing.T) {
	const fields = "{capacity: 100Gi, minFree: 5%, minFreeInodes: 10%, name: data, path: /var/lib/kubestow/data, storageClasses: [local-path]}"
	const notAmount = " is not an amount such as 500Mi, 10G or 1.5Ti; for example, capacity: 100Gi"
	for pools, want := range map[string]string{
		"":                                                 "pools: must be a list of 1 to 32 pools; for example, pools: [{name: node, path: /var/lib/kubelet}]",
		"data":                                             "pools[0] must be a mapping; for example, " + fields,
		"{name: a, path: /a, minfree: 5%}":                 "pools[0].minfree: unknown field; the fields are " + fields,
		"{path: a}":                                        "pools[0].name: is required; for example, name: data\n" + `pools[0].path: "a" is not an absolute path; for example, path: /var/lib/kubestow/data`,
		"{name: A, path: /a}":                              `pools[0].name: "A" must be at most 63 lower-case letters, digits and inner hyphens; for example, name: data`,
		"{name: a, path: /a, capacity: 10GB}":              `pools[0].capacity: "10GB"` + notAmount,
		"{name: a, path: /a, capacity: 500m}":              `pools[0].capacity: "500m"` + notAmount,
		"{name: a, path: /a, capacity: -1Gi}":              `pools[0].capacity: "-1Gi"` + notAmount,
		"{name: a, path: /a, capacity: 9Ei}":               `pools[0].capacity: "9Ei" is more than 1Ei; for example, capacity: 100Gi`,
		"{name: a, path: /a, capacity: 0}":                 "pools[0].capacity: must be above zero, or left out for no cap; for example, capacity: 100Gi",
		"{name: a, path: /a, minFree: 100%}":               `pools[0].minFree: "100%" is not a percentage from 0 to below 100; for example, minFree: 5%`,
		"{name: a, path: /a, minFree: 0.05}":               `pools[0].minFree: "0.05" is not a whole number; for example, minFree: 5%`,
		"{name: a, path: /a, minFree: [1]}":                "pools[0].minFree: must be a string or a number; for example, minFree: 5%",
		"{name: a, path: /a, storageClasses: x}":           "pools[0].storageClasses: must be a list of names; for example, storageClasses: [local-path]",
		"{name: a, path: /a, capacity: 1Gi, minFree: 1Gi}": "pools[0].minFree: leaves nothing of the pool's capacity; for example, minFree: 5%",
		"{name: a, path: /a}, {name: a, path: /b}":         `pools[1].name: "a" is used twice; for example, name: data`,
		"{name: a, path: /a}, {name: b, path: /a/}":        `pools[1].path: "/a/" is already pool "a"; for example, path: /var/lib/kubestow/data`,
		"{name: a, path: /a, storageClasses: [x]}, {name: b, path: /b, storageClasses: [x]}": `pools[1].storageClasses: "x" already provisions from pool "a"; for example, storageClasses: [local-path]`,
	} {
		if _, err := Parse([]byte(header + "pools: [" + pools + "]")); err == nil || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", pools, err, want)
		}
	}
}

func TestRefusedFiles(t *testing.T) {
	const pools = "pools: [{name: a, path: /a}]\n"
	for file, want := range map[string]string{
		"":                               "the file must be a mapping",
		pools:                            "apiVersion: is required; for example, apiVersion: config.kubestow.io/v1alpha1",
		"kind: Agent\n" + pools:          `kind: "Agent" is not supported; for example, kind: AgentConfiguration`,
		header + pools + "---\n" + pools: "more than one YAML document",
		"```yaml\n" + header:             "remove the Markdown fence",
		"kind:\u00a0x\n" + pools:         "no-break spaces",
		"pools:\n\t- name: a":            "the file has tabs",
		header + pools + pools:           `key "pools" already set`,
		header + pools + "pool: []":      "pool: unknown field",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}
