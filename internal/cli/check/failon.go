package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// What --fail-on takes besides verdicts.
const (
	onViolation = "Violation"
	onNoHold    = "NoHold"
)

// failureRules are the values of --fail-on.
type failureRules []string

func allFailureRules() (rules []string) {
	for _, verdict := range fencing.Verdicts {
		rules = append(rules, string(verdict))
	}
	return append(rules, onViolation, onNoHold)
}

func failureChoices() string { return strings.Join(allFailureRules(), ", ") }

func (rules failureRules) normalize() error {
	// A variable that a CI job forgot to set must not turn the check off.
	if rules != nil && len(rules) == 0 {
		return errors.New("--fail-on is empty; choose from " + failureChoices())
	}
	known := allFailureRules()
	for i, rule := range rules {
		word := strings.TrimSpace(rule)
		at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, word) || strings.EqualFold(k+"s", word) })
		if at < 0 {
			return fmt.Errorf("unknown --fail-on %q; choose from %s", rule, failureChoices())
		}
		rules[i] = known[at]
	}
	return nil
}

// apply returns an output.FailedCheck if a selected workload meets a rule.
func (rules failureRules) apply(findings []finding, allowEmpty bool) error {
	if len(rules) == 0 {
		return nil
	}
	var failures []string
	selected := 0
	for _, f := range findings {
		if f.Unselected {
			continue
		}
		selected++
		if met := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return !f.meets(rule) }); len(met) > 0 {
			failures = append(failures, output.Printable(fmt.Sprintf("  %s in %s: %s", f.title(), f.Namespace, strings.Join(met, ", "))))
		}
	}
	switch {
	case len(failures) > 0:
		return output.FailedCheck(fmt.Sprintf("%d of %s\n%s", len(failures), output.Count(selected, "selected workload"), strings.Join(failures, "\n")))
	case selected == 0 && !allowEmpty:
		return errors.New("no workload is selected for fencing, so --fail-on checked nothing; if that is expected, add --allow-empty")
	}
	return nil
}

func (f *finding) meets(rule string) bool {
	switch rule {
	case onViolation:
		return len(f.Violations) > 0
	case onNoHold:
		return f.NoHold
	}
	return string(f.Verdict) == rule || slices.ContainsFunc(f.Replicas, func(r replicaVerdict) bool { return string(r.Verdict) == rule })
}
