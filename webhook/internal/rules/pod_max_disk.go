package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkMaxDisk limits the sum of a pod's disk annotation to the Profile's maxDiskPerPod.
func checkMaxDisk(s Subject) field.ErrorList {
	if s.Profile.Spec == nil || s.Profile.Spec.Scheduling.MaxDiskPerPod == nil {
		return nil
	}
	allowed := s.Profile.Spec.Scheduling.MaxDiskPerPod
	needs, _ := podintent.ParseDisk(&s.Pod.ObjectMeta) // checkMetadata reports the error.
	total := podintent.TotalBytes(needs)
	if total <= podintent.QuantityBytes(*allowed) {
		return nil
	}
	return field.ErrorList{field.Invalid(diskPath, s.Pod.Annotations[v1alpha1.AnnotationDisk], fmt.Sprintf(
		"asks for %s in all, but Profile %q allows a pod %s; ask for less, or have scheduling.maxDiskPerPod raised",
		podintent.FormatBytes(total), s.Profile.Name, allowed))}
}
