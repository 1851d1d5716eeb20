package rules

import (
	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Import says at once what would otherwise show only in the Import's status.
func Import(im *v1alpha1.Import, governing profile.Governing) Judgement {
	return judgeSource("Import", im.Spec.Source, governing)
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
