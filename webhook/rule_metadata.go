package webhook

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkMetadata refuses labels and annotations of ours that are unknown or
// malformed. Admitted, they would leave a pod without the protection it asked for.
func checkMetadata(s subject) field.ErrorList {
	return slices.Concat(podintent.Validate(&s.pod.ObjectMeta, metadataPath), fencing.SharedVolumeErrors(s.pod), fencing.MoverLabelErrors(s.pod))
}
