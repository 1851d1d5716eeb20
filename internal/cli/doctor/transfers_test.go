package doctor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
)

func TestDoctorFindsBrokenTransfers(t *testing.T) {
	const ready = `{type: Ready, status: "True", reason: Copied}`
	waiting := func(reason string, age time.Duration) string {
		return fmt.Sprintf(`conditions: [{type: Ready, status: "False", reason: %s, message: why, lastTransitionTime: %s}]`, reason, clitest.Ago(age))
	}
	for name, tc := range map[string]struct{ kind, metadata, rest, want string }{
		"stalled": {"Dataset", "", "status: {" + clitest.NotReady("Stalled", "TooLarge", "why") + "}", "datasets: Dataset shop/x: it is stalled, for the reason TooLarge: why"},
		"short of nodes": {"Dataset", "", "status: {" + waiting("TooFewNodes", time.Hour) + "}",
			"datasets: Dataset shop/x: it has not been ready for 60m, now for the reason TooFewNodes: why"},
		"only just short of nodes": {"Dataset", "", "status: {" + waiting("TooFewNodes", time.Minute) + "}", ""},
		"a long download":          {"Dataset", "", "status: {" + waiting("Copying", time.Hour) + "}", ""},
		"stuck in deletion": {"Dataset", "deletionTimestamp: " + clitest.Ago(time.Hour), "status: {" + waiting("Deleting", 0) + "}",
			"datasets: Dataset shop/x: it was deleted 60m ago, and is still there: why"},
		"ready, with faults": {"Dataset", "", "status: {conditions: [" + ready + `, {type: PeersUnreachable, status: "True", message: blocked}],
			copies: [{node: a, state: Damaged, message: a.bin differs}], waitingPods: [{reason: Copying}, {reason: NoNodeFits, message: no CPU}]}`,
			"datasets: Dataset shop/x: its copy on a is damaged: a.bin differs\ndatasets: Dataset shop/x: its copies cannot feed each other: blocked\n" +
				"datasets: Dataset shop/x: no copy is coming for 1 waiting pod: no CPU"},
		"the owner's faults": {"Dataset", "", "spec: {source: {dataset: {name: owner}}}, status: {copies: [{state: Damaged}], " + waiting("OwnerNotReady", time.Hour) + "}", ""},
		"retrying": {"Import", "", "status: {nextRetryTime: " + clitest.Ago(-time.Minute) + ", " + waiting("NotFound", time.Hour) + "}",
			"imports: Import shop/x: it has not been ready for 60m, now for the reason NotFound: why"},
		"no consumer yet": {"Import", "", "status: {" + waiting("WaitingForConsumer", time.Hour) + "}", ""},
		"suspended":       {"Sync", "", "spec: {suspend: true}, status: {" + waiting("Suspended", time.Hour) + "}", ""},
		"failing snapshots": {"Sync", "", "status: {conditions: [" + ready + `, {type: Snapshotted, status: "False", reason: CutTimedOut, message: why}]}`,
			"syncs: Sync shop/x: its snapshots fail: CutTimedOut: why"},
	} {
		t.Run(name, func(t *testing.T) {
			api := healthyCluster(t)
			api.Put(clitest.Object(tc.kind, "x", tc.metadata, tc.rest))
			if diff := cmp.Diff(tc.want, strings.Join(complaints(api), "\n")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
