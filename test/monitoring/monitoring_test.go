package monitoring

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const ruleTests = "testdata/alerts_test.yaml"

func TestAlertsPassPromtool(t *testing.T) {
	Promtool(t, "check", "rules", RulesFile)
	Promtool(t, "test", "rules", ruleTests)
}

func TestEachAlertIsTestedFiringAndNot(t *testing.T) {
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Expected  []struct{} `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	must(t, yaml.Unmarshal(read(t, ruleTests), &file))
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			firing[c.Alertname] = firing[c.Alertname] || len(c.Expected) > 0
			quiet[c.Alertname] = quiet[c.Alertname] || len(c.Expected) == 0
		}
	}
	for _, rule := range Alerts(t) {
		if !firing[rule.Alert] || !quiet[rule.Alert] {
			t.Errorf("%s is tested firing: %t, and not firing: %t", rule.Alert, firing[rule.Alert], quiet[rule.Alert])
		}
	}
}

func TestEachAlertSaysWhatToDo(t *testing.T) {
	shipped, documented := map[string]string{}, map[string]string{}
	for _, rule := range Alerts(t) {
		shipped[rule.Alert] = rule.Labels["severity"] + " " + rule.For
		if rule.Annotations["summary"] == "" || rule.Annotations["description"] == "" {
			t.Errorf("%s lacks a summary or a description", rule.Alert)
		}
		page, anchor, _ := strings.Cut(rule.Annotations["runbook"], "#")
		if !regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(anchor, "-", "[- ]") + `$`).Match(read(t, root+page)) {
			t.Errorf("%s: %s has no heading for #%s", rule.Alert, page, anchor)
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(KubeStow\\w+)` \\| (\\w+) \\| (\\w+) \\|").FindAllStringSubmatch(string(read(t, alertsPage)), -1) {
		documented[row[1]] = row[2] + " " + row[3]
	}
	if diff := cmp.Diff(shipped, documented); diff != "" {
		t.Errorf("alerts (-shipped +documented):\n%s", diff)
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	group := Group{Name: "dashboard"}
	for i, q := range DashboardQueries(t) {
		group.Rules = append(group.Rules, Rule{Alert: fmt.Sprintf("%s_%d", strings.Join(word.FindAllString(q.Title, -1), "_"), i), Expr: q.Expr})
	}
	Promtool(t, "check", "rules", TempYAML(t, RuleFile{Groups: []Group{group}}))
}

// productStrings are the one-word string literals of the product's code.
func productStrings(t *testing.T) map[string]bool {
	found, literal := map[string]bool{}, regexp.MustCompile(`"(\w+)"`)
	for _, dir := range []string{"cmd", "internal", "plugins", "webhook"} {
		must(t, filepath.WalkDir(root+dir, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				for _, m := range literal.FindAllSubmatch(read(t, path), -1) {
					found[string(m[1])] = true
				}
			}
			return err
		}))
	}
	return found
}

// A scrape shows neither a metric nor a reason that nothing has caused yet.
func TestCodeAgreesOnMetricsAndReasons(t *testing.T) {
	inCode, documented := productStrings(t), Documented(t)
	for name := range inCode {
		isPrefix := strings.HasSuffix(name, "_")
		if _, ok := documented[name]; !ok && !isPrefix && strings.HasPrefix(name, "kubestow_") {
			t.Errorf("%s is not in %s", name, metricsPage)
		}
	}
	for _, rule := range Alerts(t) {
		for _, m := range matcher.FindAllStringSubmatch(rule.Expr, -1) {
			for reason := range strings.SplitSeq(m[2], "|") {
				if m[1] == "reason" && !inCode[reason] {
					t.Errorf("%s names the reason %s, which nothing gives", rule.Alert, reason)
				}
			}
		}
	}
}

func TestNames(t *testing.T) {
	got := Query{
		Expr:     `topk(3, sum by (a, le) (rate(one{b=~"x{1}[.]", c!="by (z)"}[5m]))) > bool 1e3 and on (d) two or {__name__=~"three|four", e="f"} - time()`,
		Template: "{{g}} {{ $labels.h }} {{ $value | humanize }}",
	}.Names()
	want := Names{Metrics: map[string][]string{"one": {"b", "c"}, "two": nil, "three": {"e"}, "four": {"e"}}, Labels: []string{"a", "le", "d", "g", "h"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestChartShipsTheSameFiles(t *testing.T) {
	type object struct {
		Metadata struct {
			Namespace           string
			Labels, Annotations map[string]string
		}
		Spec RuleFile
		Data map[string]string
	}
	render := func(template, values string) (o object) {
		helm := exec.CommandContext(t.Context(), root+"bin/helm", "template", "kubestow", root+"manifests/chart",
			"--namespace=kubestow-system", "--values=-", "--show-only=templates/"+template)
		helm.Env, helm.Stdin = []string{"KUBECONFIG=" + os.DevNull, "HOME=" + t.TempDir()}, strings.NewReader(values)
		out, err := helm.CombinedOutput()
		if err != nil {
			t.Fatalf("helm template: %v\n%s", err, out)
		}
		must(t, yaml.Unmarshal(out, &o))
		return o
	}

	var rules RuleFile
	must(t, yaml.Unmarshal(read(t, RulesFile), &rules))
	rule := render("prometheusrule.yaml", "prometheusRule: {enabled: true, labels: {release: monitoring}}")
	if diff := cmp.Diff(rules, rule.Spec); diff != "" || rule.Metadata.Labels["release"] != "monitoring" {
		t.Errorf("the PrometheusRule has %+v, and rules (-want +got):\n%s", rule.Metadata, diff)
	}

	dashboard := render("dashboard.yaml", "grafanaDashboard: {enabled: true, namespace: grafana, annotations: {grafana_folder: Storage}}")
	if diff := cmp.Diff(string(read(t, dashboardFile)), dashboard.Data["kubestow.json"]); diff != "" {
		t.Errorf("the dashboard (-want +got):\n%s", diff)
	}
	if m := dashboard.Metadata; m.Namespace != "grafana" || m.Labels["grafana_dashboard"] != "1" || m.Annotations["grafana_folder"] != "Storage" {
		t.Errorf("the dashboard's ConfigMap has %+v", m)
	}
}
