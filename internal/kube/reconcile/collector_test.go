package reconcile

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestCollectorFollowsTheCache(t *testing.T) {
	key := types.NamespacedName{Namespace: "shop", Name: "disk"}
	var cached types.UID
	c := newCollector("Import", func(context.Context, types.NamespacedName) types.UID { return cached })
	pass := func(uid types.UID) func() { return func() { c.record(t.Context(), key, entry{uid: uid}) } }
	deletion := func() { c.prune(t.Context(), key) }
	for _, step := range []struct {
		name         string
		cached, want types.UID
		do           func()
	}{
		{"a pass", "first", "first", pass("first")},
		{"the deletion", "", "", deletion},
		{"a pass that ends after the deletion", "", "", pass("first")},
		{"a pass over a successor", "second", "second", pass("second")},
		{"late news of the first's deletion", "second", "second", deletion},
		{"the deletion of a third that had no pass", "", "", deletion},
		{"a pass over a fourth", "fourth", "fourth", pass("fourth")},
		{"its deletion before any were followed", "", "", func() {
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			c.lead(ended)
		}},
	} {
		cached = step.cached
		step.do()
		if got := c.entries[key].uid; got != step.want {
			t.Fatalf("after %s the collector has %q, want %q", step.name, got, step.want)
		}
	}
}
