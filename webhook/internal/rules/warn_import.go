package rules

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Import says at once what would otherwise show only in the Import's status.
// users are the pods that have its claim.
func Import(im *v1alpha1.Import, governing profile.Governing, users []corev1.Pod) Judgement {
	j := judgeSource("Import", im.Spec.Source, governing)
	if len(users) == 0 {
		return j
	}
	who, wayOut := "pod "+users[0].Name, "stop the workload until the Import is Ready, or give a new claim a dataSourceRef"
	if len(users) > 1 {
		who += fmt.Sprintf(" and %d more", len(users)-1)
	}
	comesBackUngated := func(pod corev1.Pod) bool {
		return metav1.GetControllerOfNoCopy(&pod) == nil || fencing.ChoseItsNode(&pod)
	}
	if governing.OptedIn && !slices.ContainsFunc(users, comesBackUngated) {
		wayOut = "delete each pod that has started, and its replacement waits for the data"
	}
	j.warn("ClaimInUse", "the Import will wait: claim %s is in use by %s; %s", im.Spec.Target.ClaimName, who, wayOut)
	return j
}

func judgeSource(kind string, source v1alpha1.Source, governing profile.Governing) (j Judgement) {
	switch {
	case governing.Missing():
		j.warn("ProfileMissing", "the %s will wait: the namespace's label %s names the Profile %q, which does not exist; create it",
			kind, v1alpha1.LabelProfile, governing.Name)
	case governing.OptedIn:
		if err := profile.AllowsSource(governing.Spec, source.URL, moverpod.SpecOf(source).S3.Endpoint); err != nil {
			j.warn("SourceNotAllowed", "%sspec.source: %v", willWait(kind, governing), err)
		}
	}
	return j
}

// willWait starts the warning of a broken limit, which the kind's controller enforces.
func willWait(kind string, governing profile.Governing) string {
	if governing.Spec.Mode == v1alpha1.ModeWarn {
		return ""
	}
	return "the " + kind + " will wait: "
}
