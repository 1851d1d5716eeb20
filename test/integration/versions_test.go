package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/protocol/version"
	"kubestow.io/kubestow/test/cluster"
)

// The control plane starts as the oldest version that KubeStow supports, and ends as the one under test.
func TestControlPlaneUpgrade(t *testing.T) {
	c := privateCluster(t, cluster.Options{Emulate: "1.34"})
	// An API server refuses a whole file of which it does not know one kind.
	manifest, err := os.ReadFile("../../manifests/install.yaml")
	must(t, err)
	served := strings.Fields(kubectl(t, c, "api-resources", "--no-headers"))
	for line := range strings.Lines(string(manifest)) {
		if kind, ok := strings.CutPrefix(strings.TrimRight(line, "\n"), "kind: "); ok && !slices.Contains(served, kind) {
			t.Errorf("install.yaml has a %s, which Kubernetes 1.34 does not serve", kind)
		}
	}
	s := newNodeGroup(t, c, 10*gi, 10*gi)
	s.run("before", inGroup("db"), needing("1Gi"))
	requireFeature(t, c, "DRADeviceTaintRules", false)
	requireFeature(t, c, "OpportunisticBatching", true)

	must(t, c.UpgradeAPIServer(t.Context()))
	info, err := c.Clientset.Discovery().ServerVersion()
	must(t, err)
	minor, err := version.KubernetesMinor(info)
	must(t, err)
	if minor > 34 {
		eventually(t, func(context.Context) error {
			if c.Scheduler.Err() == nil {
				return errors.New("the scheduler goes on with the features of 1.34")
			}
			return nil
		})
		// As kubelet would.
		survey := awaitSurvey(t, c, "")
		must(t, c.Scheduler.Start(t.Context()))
		awaitSurvey(t, c, survey)
	}
	// The manager ends if the restart has outlasted its lease, and kubelet would start it again.
	must(t, c.Manager.Start(t.Context()))
	for _, disk := range s.disks {
		disk.report()
	}
	s.run("after", inGroup("db"), needing("1Gi"))
	s.requireCounts(1, 1)
	requireFeature(t, c, "DRADeviceTaintRules", minor >= 37)
	requireFeature(t, c, "NominatedNodeNameForExpectation", minor >= 35)
}

func requireFeature(t *testing.T, c *cluster.Cluster, name string, want bool) {
	t.Helper()
	metrics, err := c.Scheduler.Metrics(t.Context())
	must(t, err)
	_, rest, found := strings.Cut(metrics, fmt.Sprintf("kubernetes_feature_enabled{name=%q,", name))
	if line, _, _ := strings.Cut(rest, "\n"); !found || strings.HasSuffix(line, " 1") != want {
		t.Errorf("the scheduler's feature %s is %q, want it on: %t", name, line, want)
	}
}
