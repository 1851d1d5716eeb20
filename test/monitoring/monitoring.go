// Package monitoring reads the alert rules, the dashboard and the documented
// metrics, and runs promtool, for the tests here and in test/integration.
package monitoring

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// These are as seen from any package directly under test.
const (
	root          = "../../"
	RulesFile     = root + "manifests/chart/files/alerts.yaml"
	dashboardFile = root + "manifests/chart/files/dashboard.json"
	alertsPage    = root + "docs/operations/monitoring.md"
	metricsPage   = root + "docs/reference/metrics.md"
)

// RuleFile is a Prometheus rule file.
type RuleFile struct {
	Groups []Group `json:"groups"`
}

// Group is a group of rules.
type Group struct {
	Name  string `json:"name"`
	Rules []Rule `json:"rules"`
}

// Rule is an alerting rule.
type Rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Alerts returns the rules that KubeStow ships.
func Alerts(t *testing.T) (all []Rule) {
	t.Helper()
	var file RuleFile
	must(t, yaml.UnmarshalStrict(read(t, RulesFile), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// Query is a PromQL expression, and the text in which its result's labels are shown.
type Query struct {
	Title, Expr, Template string
}

// DashboardQueries returns those of the panels and the variables, with the values that Grafana would fill in.
func DashboardQueries(t *testing.T) (all []Query) {
	t.Helper()
	type panel struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
		// A collapsed row holds its panels.
		Panels []panel
	}
	var dashboard struct {
		Panels     []panel
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
	}
	must(t, json.Unmarshal(read(t, dashboardFile), &dashboard))
	fill := strings.NewReplacer("$__rate_interval", "5m", "$namespace", ".*")
	for panels := dashboard.Panels; len(panels) > 0; panels = append(panels[1:], panels[0].Panels...) {
		for _, target := range panels[0].Targets {
			all = append(all, Query{panels[0].Title, fill.Replace(target.Expr), target.LegendFormat})
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			all = append(all, Query{Title: "$" + variable.Name, Expr: labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)")})
		}
	}
	if len(all) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return all
}

// Metric is the shape of a metric family.
type Metric struct {
	Type string
	// Labels are sorted.
	Labels []string
}

// Documented returns the rows of the manual's tables of metrics.
func Documented(t *testing.T) map[string]Metric {
	t.Helper()
	metrics := map[string]Metric{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(kubestow_\\w+)` \\| (\\w+) \\|([^|]*)\\|").FindAllStringSubmatch(string(read(t, metricsPage)), -1) {
		metrics[row[1]] = Metric{Type: row[2], Labels: slices.Sorted(slices.Values(word.FindAllString(row[3], -1)))}
	}
	return metrics
}

// Promtool fails the test unless promtool succeeds.
func Promtool(t *testing.T, args ...string) {
	t.Helper()
	program, err := exec.LookPath(root + "bin/promtool")
	if err != nil {
		program, err = exec.LookPath("promtool")
	}
	if err != nil {
		t.Fatal("promtool is neither in bin nor in PATH. Run `make need-promtool`, or on macOS `brew install prometheus`.")
	}
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

// TempYAML writes a file for promtool, and returns its path.
func TempYAML[T any](t *testing.T, content T) string {
	t.Helper()
	text, err := yaml.Marshal(content)
	must(t, err)
	path := filepath.Join(t.TempDir(), "input.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
