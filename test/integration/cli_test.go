package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/test/cluster"
)

func TestCLIShowsNodes(t *testing.T) {
	c := sharedCluster(t)
	node := measuredNode(t, c, "cli-busy")
	addNode(t, c, cluster.NodeSpec{Name: "cli-silent", NoAgent: true, Taints: []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}})
	writeRandomFile(t, filepath.Join(node.PoolDir(cluster.DataPool), "writer"), 56)
	runStandInPod(t, c, hostPathWriter(newNamespace(t, c, "default"), node.Name, "data=312Mi"))

	eventually(t, func(context.Context) error {
		var nodes []struct {
			Report string
			Pools  []struct {
				Space struct{ UsedBytes, PromisedBytes, HeadroomBytes int64 }
			}
		}
		out := kubectl(t, c, "stow", "nodes", node.Name, "--pool", "data", "-o", "json")
		must(t, json.Unmarshal([]byte(out), &nodes))
		if len(nodes) != 1 || nodes[0].Report != "Current" || len(nodes[0].Pools) != 1 {
			return fmt.Errorf("want one pool of one current node, got %s", out)
		}
		space := nodes[0].Pools[0].Space
		return errors.Join(
			aboutMebibytes("used", space.UsedBytes, 56),
			aboutMebibytes("promised", space.PromisedBytes, 312-56),
			aboutMebibytes("headroom", space.HeadroomBytes, 1024-312-51))
	})

	table := kubectl(t, c, "stow", "nodes")
	for _, row := range []string{
		`NODE +POOL +USAGE +SIZE +USED +PROMISED +FREE +MARGIN`,
		`cli-busy +data +█▒{5}·{13}░ +1Gi `,
		`cli-silent .* no report`,
		`node-6 +node `,
	} {
		if !regexp.MustCompile("(?m)^" + row).MatchString(table) {
			t.Errorf("no row matches %q in:\n%s", row, table)
		}
	}
	zone := kubectl(t, c, "stow", "nodes", "-l", corev1.LabelTopologyZone+"=zone-a", "--kubeconfig", c.Kubeconfig)
	if !strings.Contains(zone, "node-2") || strings.Contains(zone, "node-3") {
		t.Errorf("want node-1 and node-2 alone, got:\n%s", zone)
	}

	for args, want := range map[string]string{
		"absent":       `node "absent" not found`,
		"--pool dta":   "the pools are data, node",
		"--as visitor": "kubectl stow nodes needs to list",
	} {
		out, err := c.Kubectl(t.Context(), strings.Fields("stow nodes "+args)...)
		if err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: got %q, %v; want the error %q", args, out, err, want)
		}
	}
}
