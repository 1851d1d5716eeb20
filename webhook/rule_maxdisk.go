package webhook

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkMaxDisk holds the sum of a pod's disk annotation to the Profile's maxDiskPerPod.
func checkMaxDisk(s subject) field.ErrorList {
	if s.policy.spec == nil || s.policy.spec.Scheduling.MaxDiskPerPod == nil {
		return nil
	}
	allowed := s.policy.spec.Scheduling.MaxDiskPerPod
	needs, _ := podintent.ParseDisk(&s.pod.ObjectMeta) // checkMetadata reports the error.
	total := podintent.TotalBytes(needs)
	if total <= podintent.QuantityBytes(*allowed) {
		return nil
	}
	return field.ErrorList{field.Invalid(diskPath, s.pod.Annotations[v1alpha1.AnnotationDisk], fmt.Sprintf(
		"asks for %s in all, but Profile %q allows a pod %s; ask for less, or have scheduling.maxDiskPerPod raised",
		podintent.FormatBytes(total), s.policy.name, allowed))}
}
