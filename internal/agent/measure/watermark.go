package measure

import (
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"kubestow.io/kubestow/api/v1alpha1"
)

// VersionBefore orders resource versions of one resource. The empty version,
// which stands for nothing seen, comes before all others.
func VersionBefore(a, b string) bool {
	if a == "" {
		return b != ""
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// covers reports whether a measurement begun at have includes all that happened up to want.
func covers(have, want v1alpha1.Watermark) bool {
	return !VersionBefore(have.Pods, want.Pods) && !VersionBefore(have.Survey, want.Survey)
}

func oldest(a, b v1alpha1.Watermark) v1alpha1.Watermark {
	if VersionBefore(b.Pods, a.Pods) {
		a.Pods = b.Pods
	}
	if VersionBefore(b.Survey, a.Survey) {
		a.Survey = b.Survey
	}
	return a
}

// Progress is how far the watches have got at one moment.
type Progress struct {
	// Seen is the newest of everything the watches delivered.
	Seen v1alpha1.Watermark
	// Awaited is the newest event for which a scheduler waits to be answered.
	Awaited v1alpha1.Watermark
}

// answers reports whether a report dated next gives a scheduler something it
// waits for, and that the report dated last did not.
func (p Progress) answers(last, next v1alpha1.Watermark) bool {
	return VersionBefore(last.Pods, p.Awaited.Pods) && VersionBefore(last.Pods, next.Pods) ||
		VersionBefore(last.Survey, p.Awaited.Survey) && VersionBefore(last.Survey, next.Survey)
}
