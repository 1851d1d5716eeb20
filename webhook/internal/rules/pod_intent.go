package rules

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// checkIntentHonoured warns when a new pod has a replica group or a disk
// annotation, but will be placed by something that reads neither.
func checkIntentHonoured(s Subject) field.ErrorList {
	_, hasDisk := s.Pod.Annotations[v1alpha1.AnnotationDisk]
	if s.Old != nil || s.Profile.Spec == nil || !hasDisk && s.Pod.Labels[v1alpha1.LabelReplicaGroup] == "" {
		return nil
	}
	switch spec := &s.Pod.Spec; {
	case spec.NodeName != "":
		return field.ErrorList{field.Forbidden(specPath.Child("nodeName"),
			"skips every scheduler, so neither spread nor disk headroom is checked; use node affinity instead")}
	case !slices.Contains(s.Installation.SchedulerNames, spec.SchedulerName):
		return field.ErrorList{field.Forbidden(specPath.Child("schedulerName"), fmt.Sprintf(
			"%q checks neither spread nor disk headroom; set it to %q", spec.SchedulerName, v1alpha1.DefaultSchedulerName))}
	}
	return nil
}
