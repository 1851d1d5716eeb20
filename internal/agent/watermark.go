package agent

import (
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"kubestow.io/kubestow/api/v1alpha1"
)

// versionBefore orders resource versions of one resource. The empty version,
// which stands for nothing seen, comes before all others.
func versionBefore(a, b string) bool {
	if a == "" {
		return b != ""
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

func wellFormed(version string) bool {
	_, err := resourceversion.CompareResourceVersion(version, version)
	return err == nil
}

// covers reports whether a measurement begun at have includes all that happened up to want.
func covers(have, want v1alpha1.Watermark) bool {
	return !versionBefore(have.Pods, want.Pods) && !versionBefore(have.Survey, want.Survey)
}

func oldest(a, b v1alpha1.Watermark) v1alpha1.Watermark {
	if versionBefore(b.Pods, a.Pods) {
		a.Pods = b.Pods
	}
	if versionBefore(b.Survey, a.Survey) {
		a.Survey = b.Survey
	}
	return a
}

// demand holds the watermarks at one moment.
type demand struct {
	// seen is the newest of everything the watches delivered.
	seen v1alpha1.Watermark
	// awaited is the newest event for which a scheduler waits to be answered.
	awaited v1alpha1.Watermark
}

// answers reports whether a report dated next gives a scheduler something it
// waits for, and that the report dated last did not.
func (d demand) answers(last, next v1alpha1.Watermark) bool {
	return versionBefore(last.Pods, d.awaited.Pods) && versionBefore(last.Pods, next.Pods) ||
		versionBefore(last.Survey, d.awaited.Survey) && versionBefore(last.Survey, next.Survey)
}
