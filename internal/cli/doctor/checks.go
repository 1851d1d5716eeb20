package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

// checks are in the order of causes before their effects. Their names are public.
var checks = []struct {
	name string
	// run returns what to say if all is well.
	run func(*evaluation) string
}{
	{"api", checkAPI},
	{"manager", func(e *evaluation) string { return checkDeployment(e, chart.Manager) }},
	{"scheduler", func(e *evaluation) string { return checkDeployment(e, chart.Scheduler) }},
	{"agents", checkAgents},
	{"versions", checkVersions},
	{"webhooks", checkWebhooks},
	{"admission", checkAdmission},
	{"policies", checkPolicies},
	{"disks", checkDisks},
	{"namespaces", checkNamespaces},
	{"profiles", checkProfiles},
	{"imports", checkImports},
	{"datasets", checkDatasets},
	{"syncs", checkSyncs},
	{"pods", checkWaitingPods},
	{"holds", checkHolds},
	{"piraeus", checkPiraeus},
	{"snapshots", checkSnapshots},
}

func checkNames() (names []string) {
	for _, check := range checks {
		names = append(names, check.name)
	}
	return names
}

// A checkResult is the result of one check. Its JSON is a public format.
type checkResult struct {
	Check  string      `json:"check"`
	Status checkStatus `json:"status"`
	// Summary says what was seen, if all is well.
	Summary  string    `json:"summary,omitempty"`
	Problems []problem `json:"problems,omitempty"`
	// NotChecked has the reasons why the check is incomplete. It can go with Problems.
	NotChecked []string `json:"notChecked,omitempty"`
}

type checkStatus string

const (
	statusOK         checkStatus = "OK"
	statusProblem    checkStatus = "Problem"
	statusNotChecked checkStatus = "NotChecked"
	statusSkipped    checkStatus = "Skipped"
)

type problem struct {
	Object  string `json:"object"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// An evaluation is one check under way. It does no I/O of its own.
type evaluation struct {
	*reader
	stuckAfter time.Duration
	checkResult
}

// read reports whether something could be read. If not, the check cannot end as OK.
func (e *evaluation) read(err error) bool {
	if err != nil && !slices.Contains(e.NotChecked, cluster.WhyUnread(err)) {
		e.NotChecked = append(e.NotChecked, cluster.WhyUnread(err))
	}
	return err == nil
}

func (e *evaluation) found(object, fix, format string, args ...any) {
	if a := (problem{object, fmt.Sprintf(format, args...), fix}); len(e.Problems) == 0 || e.Problems[len(e.Problems)-1] != a {
		e.Problems = append(e.Problems, a)
	}
}

type report []checkResult

func (o options) runChecks(r *reader) (all report) {
	for _, check := range checks {
		e := &evaluation{reader: r, stuckAfter: o.stuckAfter, checkResult: checkResult{Check: check.name, Status: statusSkipped}}
		if !slices.Contains(o.skip, check.name) {
			switch summary := check.run(e); {
			case len(e.Problems) > 0:
				e.Status = statusProblem
			case len(e.NotChecked) > 0:
				e.Status = statusNotChecked
			default:
				e.Status, e.Summary = statusOK, summary
			}
		}
		all = append(all, e.checkResult)
	}
	return all
}

func (all report) conclusion() error {
	var problems int
	var failed, unchecked []string
	for _, result := range all {
		if problems += len(result.Problems); len(result.Problems) > 0 {
			failed = append(failed, result.Check)
		}
		if len(result.NotChecked) > 0 {
			unchecked = append(unchecked, result.Check)
		}
	}
	var rest string
	if len(unchecked) > 0 {
		rest = "; not checked: " + strings.Join(unchecked, ", ")
	}
	switch {
	case problems > 0:
		return output.FailedCheck(output.Count(problems, "problem") + " in " + strings.Join(failed, ", ") + rest)
	case rest != "":
		return errors.New("no problem was found" + rest)
	}
	return nil
}

// lookAt is the fix for a component whose pods are the ones to know.
func (e *evaluation) lookAt(c chart.Component) string {
	// There is an agent on every node, which is too many to describe.
	if c == chart.Agent {
		return fmt.Sprintf("kubectl -n %s get pods -l app.kubernetes.io/component=%s -o wide, and describe one that is not ready", e.Namespace, c)
	}
	return fmt.Sprintf("kubectl -n %s describe pods -l app.kubernetes.io/component=%s, and read their logs", e.Namespace, c)
}
