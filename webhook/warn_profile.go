package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// maxNamedNamespaces keeps a warning to a line or two.
const maxNamedNamespaces = 5

// adviseProfile warns of what the schema cannot know. The schema does all the
// refusing, as it must also hold while the manager is down.
func (v *validator) adviseProfile(ctx context.Context, request *admission.Request) ([]string, reason, error) {
	object, advise := request.Object, v.adviseWrittenProfile
	if request.Operation == admissionv1.Delete {
		object, advise = request.OldObject, v.adviseDeletedProfile
	}
	var p v1alpha1.Profile
	if err := decodeObject(object, &p); err != nil {
		return nil, reasonNone, err
	}
	return advise(ctx, &p)
}

func (v *validator) adviseWrittenProfile(ctx context.Context, p *v1alpha1.Profile) (warnings []string, why reason, err error) {
	spec := profile.Effective(p)
	if name := spec.Scheduling.SchedulerName; spec.Scheduling.Pods != v1alpha1.PodsNone && !v.installation.hasScheduler(name) {
		why = "UnknownScheduler"
		warnings = append(warnings, fmt.Sprintf(
			"spec.scheduling.schedulerName: pods routed to %q may stay Pending; KubeStow's scheduler answers to: %s",
			name, strings.Join(v.installation.SchedulerNames, ", ")))
	}
	for _, role := range []struct{ field, class string }{{"mover", spec.Mover.PriorityClassName}, {"importer", spec.Importer.PriorityClassName}} {
		var facts profile.Facts
		if facts.PriorityClasses, err = v.lookup.priorityClasses(ctx, role.class); err != nil {
			return nil, reasonNone, err
		}
		if role.class != "" && facts.PriorityClass(role.class) == nil {
			why = cmp.Or(why, "PriorityClassMissing")
			warnings = append(warnings, fmt.Sprintf(
				"spec.%s.priorityClassName: the PriorityClass %q does not exist; pods go without it until you create it", role.field, role.class))
		}
	}
	return warnings, why, nil
}

func (v *validator) adviseDeletedProfile(ctx context.Context, p *v1alpha1.Profile) ([]string, reason, error) {
	if len(validation.IsValidLabelValue(p.Name)) > 0 {
		return nil, reasonNone, nil
	}
	var namespaces corev1.NamespaceList
	if err := v.lookup.live.List(ctx, &namespaces, client.MatchingLabels{v1alpha1.LabelProfile: p.Name}); err != nil {
		return nil, reasonNone, fmt.Errorf("listing the namespaces that use it: %w", err)
	}
	var users []string
	for i := range namespaces.Items {
		if namespace := &namespaces.Items[i]; namespace.DeletionTimestamp == nil {
			users = append(users, namespace.Name)
		}
	}
	if len(users) == 0 {
		return nil, reasonNone, nil
	}
	return []string{profileInUse(p.Name, users)}, "ProfileInUse", nil
}

func profileInUse(name string, users []string) string {
	slices.Sort(users)
	list := strings.Join(users[:min(len(users), maxNamedNamespaces)], ", ")
	if more := len(users) - maxNamedNamespaces; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if name == v1alpha1.DefaultProfileName {
		return fmt.Sprintf("Profile %q is in use; the built-in values, which set no limits, will apply in: %s", name, list)
	}
	return fmt.Sprintf("Profile %q is in use; until it is back or their label %s changes, new pods will be refused in: %s",
		name, v1alpha1.LabelProfile, list)
}
