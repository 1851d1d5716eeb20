package scaledown

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestMoverLeavesAUsersAnnotations(t *testing.T) {
	annotations := map[string]string{}
	step := func(copying bool, want map[string]string) {
		t.Helper()
		Mover(annotations, copying).Apply(annotations)
		if again := Mover(annotations, copying); len(again) > 0 {
			t.Errorf("a second look changes %v", again)
		}
		got := maps.Clone(annotations)
		if delete(got, podRecord); !maps.Equal(got, want) {
			t.Errorf("copying %v: got %v, want %v", copying, got, want)
		}
	}
	step(true, map[string]string{safeToEvict: "false", doNotDisrupt: "true"})
	step(false, map[string]string{safeToEvict: "true"})

	// These are the values that we would set ourselves.
	annotations[safeToEvict], annotations[doNotDisrupt] = "false", "true"
	for _, copying := range []bool{false, true, false} {
		step(copying, map[string]string{safeToEvict: "false", doNotDisrupt: "true"})
	}
	if record, left := annotations[podRecord]; left {
		t.Errorf("the record %q is left", record)
	}
}

func TestKeepCopies(t *testing.T) {
	ours := func() map[string]string {
		marks := map[string]string{}
		nodeChanges(marks, true).Apply(marks)
		return marks
	}
	x, xy := []string{"x"}, []string{"x", "y"}
	for name, c := range map[string]struct {
		nodes         []Node
		keep, release []string
	}{
		"one of several copies":       {nodes: []Node{{Name: "b", Copies: x}, {Name: "a", Copies: x}, {Name: "c"}}, keep: []string{"a"}},
		"the choice stays":            {nodes: []Node{{Name: "a", Copies: x}, {Name: "b", Copies: x, Marks: ours()}}},
		"Datasets share a node":       {nodes: []Node{{Name: "a", Copies: []string{"y"}}, {Name: "b", Copies: xy, Marks: ours()}}},
		"each Dataset has one":        {nodes: []Node{{Name: "a", Copies: x}, {Name: "b", Copies: xy}}, keep: []string{"a", "b"}},
		"the copy is gone":            {nodes: []Node{{Name: "a", Marks: ours()}}, release: []string{"a"}},
		"a cordoned last copy":        {nodes: []Node{{Name: "a", Copies: x, Marks: ours(), Cordoned: true}}},
		"a drain":                     {nodes: []Node{{Name: "a", Copies: x, Marks: ours(), Cordoned: true}, {Name: "b", Copies: x}}, keep: []string{"b"}, release: []string{"a"}},
		"a lost node":                 {nodes: []Node{{Name: "a", Copies: x, Marks: ours(), Down: true}, {Name: "b", Copies: x}}, keep: []string{"b"}, release: []string{"a"}},
		"a node that is being ended":  {nodes: []Node{{Name: "a", Copies: x, Taints: []corev1.Taint{{Key: "karpenter.sh/disrupted"}}}, {Name: "b", Copies: x}}, keep: []string{"b"}},
		"a user's marks":              {nodes: []Node{{Name: "a", Marks: map[string]string{doNotDisrupt: "true", scaleDownDisabled: "true"}}}},
		"a user lets a node go":       {nodes: []Node{{Name: "a", Copies: x, Marks: map[string]string{doNotDisrupt: "false"}}, {Name: "b", Copies: x}}, keep: []string{"b"}},
		"a copy that its mover left":  {nodes: []Node{{Name: "a", Copies: x, Marks: ours()}, {Name: "b", Finishing: true}}, keep: []string{"b"}},
		"and is one of two when done": {nodes: []Node{{Name: "a", Copies: x, Marks: ours()}, {Name: "b", Copies: x, Marks: ours()}}, release: []string{"b"}},
	} {
		keep, release := KeepCopies(c.nodes)
		if diff := cmp.Diff([][]string{c.keep, c.release}, [][]string{slices.Sorted(maps.Keys(keep)), slices.Sorted(maps.Keys(release))}); diff != "" {
			t.Errorf("%s: kept and released (-want +got):\n%s", name, diff)
		}
	}
}

func TestANodeGetsItsAnnotationsBack(t *testing.T) {
	annotations := map[string]string{doNotDisrupt: "true"}
	if nodeChanges(annotations, true).Apply(annotations); annotations[scaleDownDisabled] != "true" {
		t.Errorf("a kept node has %v", annotations)
	}
	if nodeChanges(NodeMarks(annotations), false).Apply(annotations); !maps.Equal(annotations, map[string]string{doNotDisrupt: "true"}) {
		t.Errorf("a released node has %v, want only what the user had set", annotations)
	}
}
