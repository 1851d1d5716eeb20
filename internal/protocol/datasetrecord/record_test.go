package datasetrecord

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRead(t *testing.T) {
	const empty = `{"version":1,"uid":"u"}`
	released := `{"version":1,"uid":"u","pinned":{"source":"s","digest":"sha256:` + strings.Repeat("a", 64) +
		`"},"avoid":["a"],"setbacks":{"a":{"count":2,"bytes":5,"pod":"p"}}}`
	for _, c := range []struct {
		name, text, want string
		foreign          bool
	}{
		{"as released", released, released, false},
		{"another Dataset's", strings.Replace(released, `"u"`, `"v"`, 1), empty, false},
		{"no digest", strings.Replace(released, "sha256", "none", 1), empty, false},
		{"another version", `{"version":2,"uid":"u"}`, empty, true},
	} {
		r, err := Read(&metav1.ObjectMeta{UID: "u", Annotations: map[string]string{"dataset.kubestow.io/record": c.text}})
		if r.Encode() != c.want || (err != nil) != c.foreign {
			t.Errorf("%s: got %s, %v", c.name, r.Encode(), err)
		}
	}
}
