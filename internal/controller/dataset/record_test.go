package dataset

import (
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestPatternsCountOnlyWhereTheyAreSet(t *testing.T) {
	plain := v1alpha1.Source{URL: "s3://b/p/", Include: []string{}}
	if got, want := fingerprint(plain), moverapi.OwnerKey(`"s3://b/p/" "" false`); got != want {
		t.Errorf("got %s, and copies on disk have %s", got, want)
	}
	if got, want := moverrun.Digest(plain), moverrun.Digest(map[string]string{"url": plain.URL}); got != want {
		t.Errorf("got %s, and running movers have %s", got, want)
	}
	included, excluded := plain, plain
	included.Include, excluded.Exclude = []string{"a"}, []string{"a"}
	if a, b := fingerprint(included), fingerprint(excluded); a == b || a == fingerprint(plain) {
		t.Errorf("other files have the same fingerprint: %s, %s", a, b)
	}
}
