package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkMetadata refuses labels and annotations of ours that are unknown or
// malformed. Admitted, they would leave a pod without the protection it asked for.
func checkMetadata(s Subject) field.ErrorList {
	return slices.Concat(podintent.Validate(&s.Pod.ObjectMeta, metadataPath), fencing.SharedVolumeErrors(s.Pod), fencing.MoverLabelErrors(s.Pod))
}
