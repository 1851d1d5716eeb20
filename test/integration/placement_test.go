package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/test/cluster"
)

// TestPlacement runs the real scheduler on nodes whose reports are scripted.
func TestPlacement(t *testing.T) {
	c := privateCluster(t, cluster.Options{})
	awaitSurvey(t, c, "")
	must(t, c.Client.Create(t.Context(), urgentClass.DeepCopy()))
	must(t, c.Client.Create(t.Context(), expendableClass.DeepCopy()))

	// The cases take turns. A node that one adds wakes the waiting pods of all,
	// which would hide a wake-up that the plugins had lost.
	t.Run("a burst on a frozen report", func(t *testing.T) { testBurst(t, c) })
	t.Run("thin claims", func(t *testing.T) { testThinClaims(t, c) })
	t.Run("a pod that ends while no scheduler runs", func(t *testing.T) { testUnseenEnd(t, c) })
	for _, seed := range propertySeeds(t) {
		t.Run(fmt.Sprint("random history ", seed), func(t *testing.T) { testRandomHistory(t, c, seed) })
	}
	t.Run("a failed bind", func(t *testing.T) { testFailedBind(t, c) })
	t.Run("the margin", func(t *testing.T) { testMargin(t, c) })
	t.Run("devices", func(t *testing.T) { testDevices(t, c) })
	t.Run("written bytes", func(t *testing.T) { testWrittenBytes(t, c) })
	t.Run("a terminating pod", func(t *testing.T) { testTerminatingPod(t, c) })
	t.Run("unknown disks", func(t *testing.T) { testUnknownDisks(t, c) })
	t.Run("other schedulers' pods", func(t *testing.T) { testOtherSchedulers(t, c) })
	t.Run("the most headroom", func(t *testing.T) { testMostHeadroom(t, c) })
	t.Run("a sum of needs", func(t *testing.T) { testSumOfNeeds(t, c) })
	t.Run("an overrun", func(t *testing.T) { testOverrun(t, c) })
	t.Run("the right to evict", func(t *testing.T) { testEvictionRights(t, c) })
	t.Run("preemption for a slot", func(t *testing.T) { testPreemptionForSlot(t, c) })
	t.Run("preemption for a promise", func(t *testing.T) { testPreemptionForPromise(t, c) })
	t.Run("a preemption in vain", func(t *testing.T) { testPreemptionInVain(t, c) })
	t.Run("a victim that never ends", func(t *testing.T) { testVictimThatNeverEnds(t, c) })
	t.Run("no futile preemption", func(t *testing.T) { testNoFutilePreemption(t, c) })
	t.Run("a preemption that becomes enough", func(t *testing.T) { testPreemptionThatBecomesEnough(t, c) })
	t.Run("a rolling update", func(t *testing.T) { testRollingUpdate(t, c) })
	t.Run("extra replicas", func(t *testing.T) { testExtraReplicas(t, c) })
	t.Run("zones", func(t *testing.T) { testZones(t, c) })
	t.Run("a preferred spread", func(t *testing.T) { testPreferredSpread(t, c) })
	t.Run("a preferred spread after restarts", func(t *testing.T) { testPreferredSpreadAfterRestarts(t, c) })
	t.Run("a spread by owner", func(t *testing.T) { testSpreadByOwner(t, c) })
	t.Run("the rejections above are counted", func(t *testing.T) { testRejectionsCounted(t, c) })
}

func testRejectionsCounted(t *testing.T, c *cluster.Cluster) {
	metrics, err := c.Scheduler.Metrics(t.Context())
	must(t, err)
	for _, series := range []string{`plugin="DiskHeadroom",reason="NoRoom"`, `plugin="ReplicaSpread",reason="DomainFull"`} {
		series = "kubestow_scheduler_rejections_total{" + series + "} "
		if !strings.Contains(metrics, series) || strings.Contains(metrics, series+"0\n") {
			t.Errorf("%s is missing or zero", series)
		}
	}
}

func TestSchedulerRefusesBadArguments(t *testing.T) {
	c := sharedCluster(t)
	for args, want := range map[string][]string{
		"{name: DiskHeadroom, args: {onUnkown: Allow}}":       {`unknown field "onUnkown"`, "onUnknown: Reject"},
		"{name: DiskHeadroom, args: {onUnknown: Maybe}}":      {"onUnknown", `"Reject", "Allow"`},
		"{name: DiskHeadroom, args: {staleAfter: 3 mins}}":    {"staleAfter", "a valid example is 3m"},
		"{name: ReplicaSpread, args: {spreadByOwners: true}}": {`unknown field "spreadByOwners"`, "spreadByOwner: true"},
	} {
		t.Run(args, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.yaml")
			must(t, os.WriteFile(path, fmt.Appendf(nil, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q}
profiles:
  - plugins: {multiPoint: {enabled: [{name: DiskHeadroom}, {name: ReplicaSpread}]}}
    pluginConfig: [%s]
`, c.Kubeconfig, args), 0o600))
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			out, err := c.Command(ctx, "stow-scheduler", "--config="+path, "--secure-port=0").CombinedOutput()
			if err == nil || ctx.Err() != nil {
				t.Fatalf("the scheduler started:\n%s", out)
			}
			for _, phrase := range want {
				if !strings.Contains(strings.ReplaceAll(string(out), `\"`, `"`), phrase) {
					t.Errorf("the error lacks %q:\n%s", phrase, out)
				}
			}
		})
	}
}
