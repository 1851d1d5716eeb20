package webhook

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// checkIntentHonoured warns when a new pod has a replica group or a disk
// annotation, but will be placed by something that reads neither.
func checkIntentHonoured(s subject) field.ErrorList {
	_, hasDisk := s.pod.Annotations[v1alpha1.AnnotationDisk]
	if s.old != nil || s.policy.spec == nil || !hasDisk && s.pod.Labels[v1alpha1.LabelReplicaGroup] == "" {
		return nil
	}
	switch spec := &s.pod.Spec; {
	case spec.NodeName != "":
		return field.ErrorList{field.Forbidden(specPath.Child("nodeName"),
			"skips every scheduler, so neither spread nor disk headroom is checked; use node affinity instead")}
	case !slices.Contains(s.installation.SchedulerNames, spec.SchedulerName):
		return field.ErrorList{field.Forbidden(specPath.Child("schedulerName"), fmt.Sprintf(
			"%q checks neither spread nor disk headroom; set it to %q", spec.SchedulerName, v1alpha1.DefaultSchedulerName))}
	}
	return nil
}
