package rules

import (
	"fmt"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// maxNamedNamespaces keeps a warning to a line or two.
const maxNamedNamespaces = 5

// Profile warns of what the schema cannot know. The schema does all the
// refusing, as it must also work while the manager is down.
func Profile(p *v1alpha1.Profile, installation Installation, facts profile.Facts) (j Judgement) {
	spec := profile.Effective(p)
	if name := spec.Scheduling.SchedulerName; spec.Scheduling.Pods != v1alpha1.PodsNone && !installation.hasScheduler(name) {
		j.warn("UnknownScheduler", "spec.scheduling.schedulerName: pods routed to %q may stay Pending; KubeStow's scheduler answers to: %s",
			name, strings.Join(installation.SchedulerNames, ", "))
	}
	for _, role := range []struct{ field, class string }{{"mover", spec.Mover.PriorityClassName}, {"importer", spec.Importer.PriorityClassName}} {
		if role.class != "" && facts.PriorityClass(role.class) == nil {
			j.warn("PriorityClassMissing", "spec.%s.priorityClassName: the PriorityClass %q does not exist; pods go without it until you create it", role.field, role.class)
		}
	}
	return j
}

// DeletedProfile warns of the namespaces that use it, whose names are sorted.
func DeletedProfile(name string, users []string) (j Judgement) {
	if len(users) == 0 {
		return j
	}
	list := strings.Join(users[:min(len(users), maxNamedNamespaces)], ", ")
	if more := len(users) - maxNamedNamespaces; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if profile.Named(name, nil).Missing() {
		j.warn("ProfileInUse", "Profile %q is in use; until it is back or their label %s changes, new pods will be refused in: %s", name, v1alpha1.LabelProfile, list)
	} else {
		j.warn("ProfileInUse", "Profile %q is in use; the built-in values, which set no limits, will apply in: %s", name, list)
	}
	return j
}
