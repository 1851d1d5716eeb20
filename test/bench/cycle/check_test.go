package cycle

import (
	"cmp"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestChecksCatchWrongPlacements(t *testing.T) {
	pods := []corev1.Pod{newPod("a1", "a", ""), newPod("a2", "a", ""), newPod("b1", "b", "")}
	// node-0007 has room for exactly one pod, and node-0008 for two.
	for name, test := range map[string]struct {
		placed placements
		want   string
	}{
		"right to the margin": {placements{"a1": "node-0007", "a2": "node-0008", "b1": "node-0008"}, ""},
		"unbound":             {placements{"a1": "node-0007", "a2": "node-0008"}, "b1 was not bound"},
		"doubled up": {placements{"a1": "node-0008", "a2": "node-0008", "b1": "node-0007"},
			"a1 and a2, of the group a, are together on node-0008"},
		"full node": {placements{"a1": "node-0007", "a2": "node-0008", "b1": "node-0000"},
			"node-0000 got 1 new pod(s), and is promised 85Gi beyond its margin"},
		"room promised to running pods": {placements{"a1": "node-0007", "a2": "node-0008", "b1": "node-0001"},
			"node-0001 got 1 new pod(s), and is promised 25Gi beyond its margin"},
		"room promised to a new pod": {placements{"a1": "node-0007", "a2": "node-0008", "b1": "node-0007"},
			"node-0007 got 2 new pod(s), and is promised 50Gi beyond its margin"},
	} {
		var got string
		if err := cmp.Or(test.placed.checkBound(pods), test.placed.checkSpread(Shape{}, pods), test.placed.checkDisks(Shape{Nodes: 10, RunningPerNode: 10})); err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestQualityTellsGoodPlacementsFromBad(t *testing.T) {
	shape := Shape{Nodes: 100, RunningPerNode: 10, Preferences: true}
	// The first pod likes the label of node-0003. node-0002 is by far the roomiest.
	good := placements{"new-0000": "node-0003", "new-0003": "node-0002"}.quality(shape)
	bad := placements{"new-0000": "node-0004", "new-0003": "node-0007"}.quality(shape)
	if good.PreferencesMet != 100 || bad.PreferencesMet != 0 || good.HeadroomDeviationGiB >= bad.HeadroomDeviationGiB {
		t.Errorf("the good placements have %+v, and the bad ones %+v", good, bad)
	}
}
