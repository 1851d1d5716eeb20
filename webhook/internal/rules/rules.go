// Package rules judges what is admitted, with no I/O.
//
// Each pod_*.go file has one rule for pods and their templates: a function of a
// Subject, with a line in podRules. Each warn_*.go file has the warnings for
// another kind, workload_import.go the one rule that refuses a workload, and
// removal.go the one that refuses a deletion.
package rules

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// severity says what a rule's findings do to the pod.
type severity int

const (
	// fatal findings refuse it in either mode.
	fatal severity = iota
	// limit findings refuse it under Enforce, and are warnings under Warn.
	limit
	// advice findings are warnings.
	advice
)

// podRules are in the order in which their findings are reported.
var podRules = []struct {
	reason   string
	severity severity
	check    func(Subject) field.ErrorList
}{
	{"ProfileMissing", fatal, checkProfileExists},
	{"InvalidMetadata", fatal, checkMetadata},
	{"InvalidImport", fatal, checkImport},
	{"MaxDiskPerPod", limit, checkMaxDisk},
	{"SourceNotAllowed", limit, checkImportSource},
	{"ImportUnfinished", limit, checkGate},
	{"ClaimLocked", limit, checkSyncGate},
	{"FencingViolation", limit, checkFencing},
	{"SurgingRollout", limit, checkRollout},
	{"HoldMissing", limit, checkHold},
	{"SecondWriter", limit, checkIntrusion},
	{"UnfencedVolumes", advice, checkUnfenced},
	{"NotMovable", advice, checkCanMove},
	{"ReplicasWait", advice, checkReplicasCanRun},
	{"FailoverIgnored", advice, checkFailoverHonoured},
	{"ImportMayNotWrite", advice, checkImportCanWrite},
	{"ImportHasNoNetwork", advice, checkImportHasNetwork},
	{"UnknownPool", advice, checkPools},
	{"IntentIgnored", advice, checkIntentHonoured},
	{"UnknownScheduler", advice, checkSchedulerExists},
	{"PriorityClassMissing", advice, checkPriorityClassExists},
	{"RoleTooLate", advice, checkRoleInTime},
}

var (
	metadataPath    = field.NewPath("metadata")
	labelsPath      = metadataPath.Child("labels")
	annotationsPath = metadataPath.Child("annotations")
	diskPath        = annotationsPath.Key(v1alpha1.AnnotationDisk)
	namespacePath   = metadataPath.Child("namespace")
	specPath        = field.NewPath("spec")
	replicasPath    = specPath.Child("replicas")

	// outsideTemplate are the fields of a workload itself that findings can name.
	outsideTemplate = []string{namespacePath.String(), replicasPath.String(), "spec.strategy", "spec.updateStrategy"}
)

// Judgement is what the rules make of an object.
type Judgement struct {
	// Reason is that of the first violation or, with none, of the first warning.
	Reason     string
	Violations field.ErrorList
	Warnings   []string
	// OverLimit is set if a violation is one that a change of the Profile could lift.
	OverLimit bool
}

func (j *Judgement) warn(reason, format string, args ...any) {
	j.Reason = cmp.Or(j.Reason, reason)
	j.Warnings = append(j.Warnings, fmt.Sprintf(format, args...))
}

func (j *Judgement) refuse(reason string, violation *field.Error) {
	if len(j.Violations) == 0 {
		j.Reason = reason
	}
	j.Violations = append(j.Violations, violation)
}

// Pod runs every rule. An update answers only for what it makes wrong, so that
// a pod from before a rule can still be edited, and mended step by step.
func Pod(s Subject) (j Judgement) {
	if !s.Profile.OptedIn {
		return j
	}
	unchanged := s
	unchanged.Pod, unchanged.Fenced = s.Old, s.OldFenced
	for _, r := range podRules {
		findings := r.check(s)
		if len(findings) > 0 && s.Old != nil {
			findings = withoutKnown(findings, r.check(unchanged))
		}
		for _, finding := range findings {
			if s.Template != "" && !slices.Contains(outsideTemplate, finding.Field) {
				finding.Field = s.Template + "." + finding.Field
			}
			if r.severity == fatal || r.severity == limit && s.Profile.Spec.Mode == v1alpha1.ModeEnforce {
				j.refuse(r.reason, finding)
				j.OverLimit = j.OverLimit || r.severity == limit
			} else {
				j.warn(r.reason, "%s: %s", finding.Field, finding.Detail)
			}
		}
	}
	return j
}

func withoutKnown(findings, known field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(findings, func(finding *field.Error) bool {
		return slices.ContainsFunc(known, func(k *field.Error) bool { return k.Error() == finding.Error() })
	})
}
