package webhook

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// subject is all that a rule may look at.
type subject struct {
	pod *corev1.Pod
	// old is the stored pod in an update, and otherwise nil.
	old *corev1.Pod
	// template is the path of the pod in a workload, if it is only a template.
	template string
	// awaited is set if the pod would run ahead of an Import.
	awaited *awaitedImport
	// workload is the template's. For a pod, it is looked up only if the pod may have to wait for its siblings.
	workload *workload
	// planned are the claims that a StatefulSet will make for the pod, by name.
	planned map[string]*corev1.PersistentVolumeClaim
	// fenced and oldFenced are nil for a pod that fencing does not select.
	fenced, oldFenced *fencing.Result
	facts             profile.Facts
	policy            policy
	installation      *Installation
}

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

type rule struct {
	reason   reason
	severity severity
	check    func(subject) field.ErrorList
}

var rules = []rule{
	{"ProfileMissing", fatal, checkProfileExists},
	{"InvalidMetadata", fatal, checkMetadata},
	{"InvalidImport", fatal, checkImport},
	{"MaxDiskPerPod", limit, checkMaxDisk},
	{reasonSourceNotAllowed, limit, checkImportSource},
	{"ImportUnfinished", limit, checkGate},
	{"FencingViolation", limit, checkFencing},
	{"SurgingRollout", limit, checkRollout},
	{"HoldMissing", limit, checkHold},
	{"UnfencedVolumes", advice, checkUnfenced},
	{"NotMovable", advice, checkCanMove},
	{"ReplicasWait", advice, checkReplicasCanRun},
	{"HoldTooLate", advice, checkHoldInTime},
	{"FailoverIgnored", advice, checkFailoverHonoured},
	{"ImportMayNotWrite", advice, checkImportCanWrite},
	{"UnknownPool", advice, checkPools},
	{"IntentIgnored", advice, checkIntentHonoured},
	{"UnknownScheduler", advice, checkSchedulerExists},
	{"PriorityClassMissing", advice, checkPriorityClassExists},
	{"RoleTooLate", advice, checkRoleInTime},
}

var (
	metadataPath  = field.NewPath("metadata")
	diskPath      = metadataPath.Child("annotations").Key(v1alpha1.AnnotationDisk)
	namespacePath = metadataPath.Child("namespace")
	specPath      = field.NewPath("spec")
	replicasPath  = specPath.Child("replicas")

	// outsideTemplate are the fields of a workload itself that findings can name.
	outsideTemplate = []string{namespacePath.String(), replicasPath.String(), "spec.strategy", "spec.updateStrategy"}
)

type verdict struct {
	result result
	// reason is that of the first rule that led to the result.
	reason        reason
	violations    field.ErrorList
	warnings      []string
	deniedByLimit bool
}

// evaluate runs every rule. An update answers only for what it makes wrong, so
// that a pod from before a rule can still be edited, and mended step by step.
func evaluate(s subject) verdict {
	v := verdict{result: resultAllowed, reason: reasonNone}
	if !s.policy.optedIn {
		return v
	}
	for _, r := range rules {
		findings := r.check(s)
		if len(findings) > 0 && s.old != nil {
			unchanged := s
			unchanged.pod, unchanged.fenced = s.old, s.oldFenced
			findings = withoutKnown(findings, r.check(unchanged))
		}
		if len(findings) == 0 {
			continue
		}
		for _, finding := range findings {
			if s.template != "" && !slices.Contains(outsideTemplate, finding.Field) {
				finding.Field = s.template + "." + finding.Field
			}
		}

		if r.severity == fatal || r.severity == limit && s.policy.spec.Mode == v1alpha1.ModeEnforce {
			if v.result != resultDenied {
				v.result, v.reason = resultDenied, r.reason
			}
			v.violations = append(v.violations, findings...)
			v.deniedByLimit = v.deniedByLimit || r.severity == limit
			continue
		}
		if v.result == resultAllowed {
			v.result, v.reason = resultWarned, r.reason
		}
		for _, finding := range findings {
			v.warnings = append(v.warnings, fmt.Sprintf("%s: %s", finding.Field, finding.Detail))
		}
	}
	return v
}

func withoutKnown(findings, known field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(findings, func(finding *field.Error) bool {
		return slices.ContainsFunc(known, func(k *field.Error) bool { return k.Error() == finding.Error() })
	})
}
