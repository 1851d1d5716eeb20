package moverapi

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestCRDsAdmitTheSameSchemes(t *testing.T) {
	alternatives := regexp.MustCompile(`\(([a-z0-9|]+)\)://`)
	for _, kind := range []string{"imports", "datasets", "profiles"} {
		text, err := os.ReadFile("../../../manifests/chart/templates/crds/kubestow.io_" + kind + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		rules := alternatives.FindAllStringSubmatch(string(text), -1)
		if len(rules) == 0 || !strings.Contains(string(text), "^(https?://") {
			t.Errorf("the CRD of %s has no rule that lists the schemes", kind)
		}
		for _, rule := range rules {
			if want := strings.Join(bucketSchemes, "|"); rule[1] != want {
				t.Errorf("the CRD of %s admits buckets of %s, and the mover %s", kind, rule[1], want)
			}
		}
	}
}
