package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/monitoring"
)

func TestMonitoring(t *testing.T) {
	t.Parallel()
	s := newShowcase(t)
	t.Run("Figures", s.testFigures)
	t.Run("DocumentedAndLinted", s.testDocumentedAndLinted)
	t.Run("QueriesNameWhatIsServed", s.testQueriesNameWhatIsServed)
	t.Run("QueriesOnRealSeries", s.testQueriesOnRealSeries)
	t.Run("ArgoCDHealth", s.testArgoCDHealth)
	t.Run("ArgoCDIgnoresWhatChanges", s.testArgoCDIgnoresWhatChanges)
	// These two change the cluster.
	t.Run("OnlyTheLeaderReports", s.testOnlyTheLeaderReports)
	t.Run("SeriesEndWithTheirObjects", s.testSeriesEndWithTheirObjects)
}

// awaitSeries waits until the lines of the metrics include all that are wanted.
func awaitSeries(t *testing.T, component *cluster.Component, want ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		text, err := component.Metrics(ctx)
		for _, line := range want {
			if name, _, _ := strings.Cut(line, "{"); !strings.Contains(text, "\n"+line+"\n") {
				err = errors.Join(err, fmt.Errorf("want %s among %q", line, regexp.MustCompile(`(?m)^`+name+`\{.*`).FindAllString(text, -1)))
			}
		}
		return err
	})
}

// gauges are those that any leader must arrive at.
func (s *showcase) gauges() (lines []string) {
	for kind, counts := range map[string][4]int{"Import": {1, 1, 1, 1}, "Dataset": {1, 1, 0, 1}, "Sync": {1, 1, 1, 1}, "OnDemandSidecar": {1, 1, 0, 1}} {
		for i, state := range []string{"ready", "waiting", "retrying", "stalled"} {
			lines = append(lines, fmt.Sprintf(`kubestow_objects{kind=%q,state=%q} %d`, kind, state, counts[i]))
		}
	}
	fill := strings.NewReplacer("NS", s.namespace, "DATASETS", s.datasets.ds.Namespace, "SIDECAR", s.sidecars.namespace+"-serving")
	return append(lines, strings.Split(fill.Replace(
		`kubestow_object_not_ready{kind="Import",name="given-up",namespace="NS",reason="RetryLimitReached",state="stalled"} 1
kubestow_import_attempts{import="failing",namespace="NS"} 1
kubestow_import_size_bytes{import="slow",namespace="NS"} 2.097152e+06
kubestow_dataset_wanted_copies{dataset="given-up",namespace="DATASETS"} 1
kubestow_dataset_ready_copies{dataset="given-up",namespace="DATASETS"} 0
kubestow_dataset_ready_copies{dataset="set",namespace="DATASETS"} 1
kubestow_sync_continuous{namespace="NS",sync="running"} 1
kubestow_sync_continuous{namespace="NS",sync="suspended"} 0
kubestow_sync_snapshots_failing{namespace="NS",sync="running"} 0
kubestow_sidecar_demand{namespace="",sidecar="SIDECAR"} 1
kubestow_sidecar_running_pods{namespace="",sidecar="SIDECAR"} 1`), "\n")...)
}

func (s *showcase) testFigures(t *testing.T) {
	awaitSeries(t, s.c.Manager, append(s.gauges(), `kubestow_import_failures_total{reason="NotFound"} 2`, `kubestow_dataset_failures_total{reason="NotFound"} 1`)...)
	awaitSeries(t, s.datasets.nodes[0].Agent, `kubestow_agent_dataset_copies{state="Published"} 1`, `kubestow_agent_dataset_bytes{state="Published"} 3.145728e+06`)
	if text, err := s.c.Manager.Metrics(t.Context()); err != nil || strings.Contains(text, `="done"`) {
		t.Errorf("the finished Import has series of its own (error: %v)", err)
	}
}

// A scrapeTarget is one scrape, and the labels that Prometheus would add to it.
type scrapeTarget struct {
	labels   model.LabelSet
	families map[string]*dto.MetricFamily
}

func parseMetrics(t *testing.T, text string) map[string]*dto.MetricFamily {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	return families
}

// scrape takes each job's name from the Service that the chart gives its ServiceMonitor.
func (s *showcase) scrape(t *testing.T) (targets []scrapeTarget) {
	t.Helper()
	chart, err := helmTemplate(t, "serviceMonitor: {enabled: true}")
	must(t, err)
	node := s.datasets.nodes[0]
	for name, component := range map[string]*cluster.Component{"manager": s.c.Manager, "scheduler": s.c.Scheduler, "agent": node.Agent} {
		text, err := component.Metrics(t.Context())
		must(t, err)
		job := regexp.MustCompile(`name: (stow-` + name + `-metrics)\n`).FindStringSubmatch(chart)
		if job == nil {
			t.Fatalf("the chart has no Service for the %s's metrics", name)
		}
		labels := model.LabelSet{"job": model.LabelValue(job[1]), "instance": model.LabelValue(component.MetricsAddress)}
		if name == "agent" && strings.Contains(chart, "targetLabel: node") {
			labels["node"] = model.LabelValue(node.Name)
		}
		targets = append(targets, scrapeTarget{labels, parseMetrics(t, text+"up 1\n")})
	}
	return append(targets, scrapeTarget{model.LabelSet{"job": "apiserver"}, parseMetrics(t, kubectl(t, s.c, "get", "--raw=/metrics"))})
}

func (s *showcase) testDocumentedAndLinted(t *testing.T) {
	served, plainValue := map[string]monitoring.Metric{}, regexp.MustCompile(`^[\w.-]*$`)
	for _, target := range s.scrape(t) {
		for name, family := range target.families {
			if !strings.HasPrefix(name, "kubestow_") {
				continue
			}
			labels := map[string]bool{}
			for _, metric := range family.Metric {
				for _, label := range metric.Label {
					labels[label.GetName()] = true
					if label.GetName() == "pod" || !plainValue.MatchString(label.GetValue()) {
						t.Errorf("%s has the label %s=%q, which is not bounded", name, label.GetName(), label.GetValue())
					}
				}
			}
			served[name] = monitoring.Metric{Type: strings.ToLower(family.GetType().String()), Labels: slices.Sorted(maps.Keys(labels))}
			if problems, err := promlint.NewWithMetricFamilies([]*dto.MetricFamily{family}).Lint(); err != nil || len(problems) > 0 {
				t.Errorf("promlint: %v (error: %v)", problems, err)
			}
		}
	}
	if diff := cmp.Diff(monitoring.Documented(t), served); diff != "" {
		t.Errorf("docs/reference/metrics.md (-documented +served):\n%s", diff)
	}
}

// series returns what Prometheus would store, by the name of the metric.
func (s *showcase) series(t *testing.T) map[string]model.Vector {
	all := map[string]model.Vector{}
	for _, target := range s.scrape(t) {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(target.families))...)
		must(t, err)
		for _, sample := range samples {
			sample.Metric = model.Metric(target.labels.Merge(model.LabelSet(sample.Metric)))
			name := string(sample.Metric[model.MetricNameLabel])
			all[name] = append(all[name], sample)
		}
	}
	return all
}

func allQueries(t *testing.T) []monitoring.Query {
	queries := monitoring.DashboardQueries(t)
	for _, rule := range monitoring.Alerts(t) {
		queries = append(queries, monitoring.Query{Title: rule.Alert, Expr: rule.Expr, Template: rule.Annotations["summary"] + rule.Annotations["description"]})
	}
	return queries
}

func (s *showcase) testQueriesNameWhatIsServed(t *testing.T) {
	series := s.series(t)
	lacks := func(label string, samples model.Vector) bool {
		return !slices.ContainsFunc(samples, func(sample *model.Sample) bool { return sample.Metric[model.LabelName(label)] != "" })
	}
	for _, query := range allQueries(t) {
		names, read := query.Names(), model.Vector{}
		for metric, labels := range names.Metrics {
			if read = append(read, series[metric]...); len(series[metric]) == 0 {
				t.Errorf("%s: nothing serves %s", query.Title, metric)
			}
			for _, label := range labels {
				if lacks(label, series[metric]) {
					t.Errorf("%s: %s has no label %s", query.Title, metric, label)
				}
			}
		}
		for _, label := range names.Labels {
			if lacks(label, read) {
				t.Errorf("%s: none of its metrics has the label %s", query.Title, label)
			}
		}
	}
}

// Two hours are made of one scrape: gauges stay, and counters go on as they have.
func (s *showcase) testQueriesOnRealSeries(t *testing.T) {
	type input struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	type sample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
	type evaluation struct {
		Expr    string   `json:"expr"`
		At      string   `json:"eval_time"`
		Samples []sample `json:"exp_samples"`
	}
	type scenario struct {
		Interval    string       `json:"interval"`
		Inputs      []input      `json:"input_series"`
		Evaluations []evaluation `json:"promql_expr_test"`
	}
	test, series, isCounter := scenario{Interval: "1m"}, s.series(t), regexp.MustCompile(`_(total|count|bucket)$`)
	for _, query := range allQueries(t) {
		for name := range query.Names().Metrics {
			for _, sample := range series[name] {
				growth := model.SampleValue(0)
				if isCounter.MatchString(name) {
					growth = sample.Value
				}
				test.Inputs = append(test.Inputs, input{sample.Metric.String(), fmt.Sprintf("%s+%sx120", sample.Value, growth)})
			}
			delete(series, name)
		}
	}
	for _, query := range monitoring.DashboardQueries(t) {
		// Some panels hide what is zero.
		expr := "count(" + strings.TrimSuffix(query.Expr, " > 0") + ") > bool 0"
		test.Evaluations = append(test.Evaluations, evaluation{expr, "2h", []sample{{"{}", 1}}})
	}
	// Which other reasons have refused a pod varies with timing.
	firing := `count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{plugin!="", reason!="NoRoom"})`
	test.Evaluations = append(test.Evaluations, evaluation{firing, "2h", []sample{
		{`{alertname="KubeStowObjectStalled"}`, 4},
		// One of each kind: neither the slow Import nor the suspended Sync.
		{`{alertname="KubeStowObjectStuck"}`, 4},
		{`{alertname="KubeStowPodsUnschedulable"}`, 1},
		{`{alertname="KubeStowWebhookFailing"}`, 1},
	}})

	rules, err := filepath.Abs(monitoring.RulesFile)
	must(t, err)
	monitoring.Promtool(t, "test", "rules", monitoring.TempYAML(t, struct {
		Rules []string   `json:"rule_files"`
		Tests []scenario `json:"tests"`
	}{[]string{rules}, []scenario{test}}))
}

func (s *showcase) testOnlyTheLeaderReports(t *testing.T) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "kubestow-manager"}}
	s.c.Manager.Stop()
	must(t, s.c.Client.Patch(t.Context(), lease, mergePatchOf(`{"spec":{"holderIdentity":"another","leaseDurationSeconds":3600}}`)))
	must(t, s.c.Manager.Start(t.Context()))
	text, err := s.c.Manager.Metrics(t.Context())
	must(t, err)
	for name, family := range parseMetrics(t, text) {
		// The manual says that every replica serves this one.
		ownFigure := name == "kubestow_webhook_certificate_expiration_timestamp_seconds"
		if !strings.HasPrefix(name, "kubestow_") || family.GetType() != dto.MetricType_GAUGE || ownFigure {
			continue
		}
		for _, metric := range family.Metric {
			t.Errorf("a replica that does not lead reports %s: %v", name, metric)
		}
	}
	must(t, s.c.Client.Delete(t.Context(), lease))
	awaitSeries(t, s.c.Manager, s.gauges()...)
}

func (s *showcase) testSeriesEndWithTheirObjects(t *testing.T) {
	for object := range s.health {
		must(t, client.IgnoreNotFound(s.c.Client.Delete(t.Context(), object)))
	}
	left := regexp.MustCompile(`(?m)^kubestow_\w+\{.*\bnamespace=.*|^kubestow_objects\{.* [^0].*`)
	eventually(t, func(ctx context.Context) error {
		text, err := s.c.Manager.Metrics(ctx)
		if lines := left.FindAllString(text, -1); len(lines) > 0 {
			return fmt.Errorf("these outlive their objects: %q", lines)
		}
		return err
	})
}
