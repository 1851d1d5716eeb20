package rules

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Removal is a request after which a pod would count as stopped, though its kubelet has not said so.
type Removal struct {
	Pod     *corev1.Pod
	Profile profile.Governing
	Stake   fencing.Stake
}

// Judge refuses it while the pod may be writing a volume that is to have one writer.
func (r Removal) Judge() (j Judgement) {
	const reason = "MayStillWrite"
	switch {
	case len(r.Stake.Volumes) == 0:
	case r.Profile.Spec != nil && r.Profile.Spec.Mode == v1alpha1.ModeWarn:
		j.warn(reason, "%s", r.Stake.Why(r.Pod))
	default:
		j.refuse(reason, field.Forbidden(specPath.Child("volumes"), r.Stake.Why(r.Pod)))
	}
	return j
}
