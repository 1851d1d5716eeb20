package rules

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkSchedulerExists warns when a Profile has sent a new pod to a scheduler
// that the installation lacks. Such a pod stays Pending without a single event.
func checkSchedulerExists(s Subject) field.ErrorList {
	name := s.Pod.Spec.SchedulerName
	if s.Old != nil || s.Profile.Spec == nil || name != s.Profile.Spec.Scheduling.SchedulerName || s.Installation.hasScheduler(name) {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("schedulerName"), fmt.Sprintf(
		"Profile %q routes pods to %q, so they may stay Pending; KubeStow's scheduler answers to: %s",
		s.Profile.Name, name, strings.Join(s.Installation.SchedulerNames, ", ")))}
}
