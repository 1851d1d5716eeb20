package rollout

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

func TestApprove(t *testing.T) {
	refused, inconclusive := map[string]Failure{"side": {Refused: true}}, map[string]Failure{"side": {}}
	for name, c := range map[string]struct {
		failures  map[string]Failure
		workloads int
		// before is the fingerprint that was approved until now.
		before string
		want   string
	}{
		"passed":                        {nil, 1, "old", `approved "f", 0 stored, 0 reported`},
		"refused":                       {refused, 1, "f", `approved "f", 1 stored, 1 reported`},
		"inconclusive, and injected":    {inconclusive, 1, "f", `approved "f", 0 stored, 0 reported`},
		"inconclusive, with a new spec": {inconclusive, 1, "old", `approved "f", 1 stored, 1 reported`},
		"too many exceptions":           {refused, maxExceptions + 1, "f", `approved "", 0 stored, 201 reported`},
	} {
		s, dryRuns := wanted(), map[*Workload]DryRun{}
		s.Decision.Approved = c.before
		var workloads []*Workload
		for i := range c.workloads {
			w := &Workload{Owner: sidecarapi.Owner{Name: fmt.Sprint(i)}, Labels: target}
			workloads, dryRuns[w] = append(workloads, w), DryRun{Failures: c.failures}
		}
		next, excepted := Approve(s, workloads, dryRuns, true)
		if got := fmt.Sprintf("approved %q, %d stored, %d reported", next.Approved, len(next.Except), len(excepted)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if next, _ := Approve(wanted(), nil, nil, false); next.Approved != "" || !next.Wanted {
		t.Errorf("in a namespace that lets no sidecar in, got %+v", next)
	}
}

func TestBeyondRollout(t *testing.T) {
	selected, unselected := sidecarapi.Owner{Name: "selected"}, sidecarapi.Owner{Name: "unselected"}
	side := []Carried{{}}
	side[0].Name, side[0].Revision = "side", "r2"
	snapshot := Snapshot{
		Workloads: []*Workload{{Owner: selected, Labels: target}, {Owner: unselected, Labels: others}},
		Pods: []*Pod{
			{Name: "to be rolled in", Owner: selected, Labels: target},
			{Name: "to be rolled out", Owner: unselected, Labels: others, Sidecars: side},
			{Name: "relabelled", Owner: unselected, Labels: target},
			{Name: "bare, right", Labels: target, Sidecars: side},
			{Name: "bare, lacking", Labels: target},
			{Name: "bare, left over", Labels: others, Sidecars: side},
		},
	}
	if diff := cmp.Diff([]string{"relabelled", "bare, lacking", "bare, left over"}, snapshot.BeyondRollout(wanted())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
