package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// everyChartOption takes the branches that the default values do not.
const everyChartOption = `
image: {pullSecrets: [registry]}
pools:
  data: null
  fast: {path: /mnt/fast/, capacity: 2000000000000, minFree: 10Gi, minFreeInodes: 1000, storageClasses: [fast, faster]}
  slow: {path: /mnt/slow, minFree: 0, storageClasses: [slow]}
scheduler:
  extraProfiles:
    - name: kubestow-packed
      diskHeadroom: {onUnknown: Allow}
      pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
manager:
  nodeSelector: {b: b, a: a}
  podAnnotations: {b: b, a: a}
  tolerations: [{operator: Exists}]
agent: {extraArgs: [--v=2], podAnnotations: {a: a}}
certManager: {enabled: true}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
`

// helmTemplate renders the chart with no cluster. An error includes Helm's message.
func helmTemplate(t *testing.T, values string) (string, error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	helm := exec.CommandContext(t.Context(), "../../bin/helm", "template", "kubestow", "../../manifests/chart", "--namespace=kubestow-system", "--values=-")
	helm.Env = []string{"KUBECONFIG=" + os.DevNull, "HOME=" + t.TempDir()}
	helm.Stdin, helm.Stdout, helm.Stderr = strings.NewReader(values), &stdout, &stderr
	if err := helm.Run(); err != nil {
		return "", fmt.Errorf("helm template: %w: %s", err, &stderr)
	}
	return stdout.String(), nil
}

func TestChartRendersTheSameEveryTime(t *testing.T) {
	for _, values := range []string{"", everyChartOption} {
		first, err := helmTemplate(t, values)
		must(t, err)
		for range 3 {
			again, err := helmTemplate(t, values)
			must(t, err)
			if diff := cmp.Diff(first, again); diff != "" {
				t.Fatalf("two renderings differ:\n%s", diff)
			}
		}
		// An upgrade would undo whatever the manager wrote to a field that the chart declares.
		for _, field := range []string{"caBundle:", "tls.crt:", "ca.crt:"} {
			if strings.Contains(first, field) {
				t.Errorf("the chart declares %s", field)
			}
		}
	}
}

func TestChartOptionsPassTheAPIServer(t *testing.T) {
	c := sharedCluster(t)
	manifest, err := helmTemplate(t, everyChartOption)
	must(t, err)
	var builtIn []string
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		// The cluster has neither operator, and its webhooks have URLs in place of the Service.
		if !strings.Contains(document, "cert-manager.io/") && !strings.Contains(document, "monitoring.coreos.com/") {
			builtIn = append(builtIn, document)
		}
	}
	apply := c.Command(t.Context(), "kubectl", "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-")
	apply.Stdin = strings.NewReader(strings.Join(builtIn, "\n---\n"))
	if out, err := apply.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("daemonset.apps/stow-agent")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"pools: {data: {capacity: 10GB}}":                                   "/pools/data/capacity",
		"pools: {data: {path: data}}":                                       "/pools/data/path",
		"scheduler: {diskHeadroom: {staleAfter: 1m29s}}":                    "must be at least 90s",
		"pools: {node: null}":                                               "missing property 'node'",
		"scheduler: {diskHeadroom: {onUnkown: Allow}}":                      "onUnkown",
		"pools: {data: {path: /var/lib/kubelet/}}":                          `is already the path of pool "data"`,
		"pools: {data: {storageClasses: [a]}, node: {storageClasses: [a]}}": `"a" is already in another pool`,
	} {
		if _, err := helmTemplate(t, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}
