package webhook

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkSchedulerExists warns when a Profile has sent a new pod to a scheduler
// that the installation lacks. Such a pod stays Pending without a single event.
func checkSchedulerExists(s subject) field.ErrorList {
	name := s.pod.Spec.SchedulerName
	if s.old != nil || s.policy.spec == nil || name != s.policy.spec.Scheduling.SchedulerName || s.installation.hasScheduler(name) {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("schedulerName"), fmt.Sprintf(
		"Profile %q routes pods to %q, so they may stay Pending; KubeStow's scheduler answers to: %s",
		s.policy.name, name, strings.Join(s.installation.SchedulerNames, ", ")))}
}

func (i *Installation) hasScheduler(name string) bool {
	return name == corev1.DefaultSchedulerName || slices.Contains(i.SchedulerNames, name)
}
