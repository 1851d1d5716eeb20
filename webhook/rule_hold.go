package webhook

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkHold refuses a new pod that lacks the hold it needs, and an update that
// undoes one. The chart keeps the manager's own removal of the gate from coming here.
func checkHold(s subject) (errs field.ErrorList) {
	gatesPath, tolerationsPath := specPath.Child("schedulingGates"), specPath.Child("tolerations")
	gated := hasGate(s.pod, v1alpha1.GateFencing)
	if s.old == nil {
		if s.template != "" || !isHeld(s.fenced) {
			return nil
		}
		const cause = "the pod's storage has just changed, or another webhook removed it; try again"
		if !gated && s.pod.Spec.NodeName == "" {
			errs = append(errs, field.Required(gatesPath, fmt.Sprintf("the gate %s is missing: %s", v1alpha1.GateFencing, cause)))
		}
		if !fencing.HasHold(s.pod) {
			errs = append(errs, field.Required(tolerationsPath, fmt.Sprintf("an endless toleration of %s is missing: %s", corev1.TaintNodeUnreachable, cause)))
		}
		return errs
	}

	if !isHeld(s.oldFenced) {
		return nil
	}
	blamed := fencing.Describe(s.oldFenced.Blamed())
	if !gated && hasGate(s.old, v1alpha1.GateFencing) {
		errs = append(errs, field.Forbidden(gatesPath, fmt.Sprintf(
			"the gate %s goes by itself once no other pod can write %s; if that pod's node is lost, power it off and give it the taint %s",
			v1alpha1.GateFencing, blamed, corev1.TaintNodeOutOfService)))
	}
	if !fencing.HasHold(s.pod) && fencing.HasHold(s.old) {
		errs = append(errs, field.Forbidden(tolerationsPath, fmt.Sprintf(
			"the first one that matches %s must have no tolerationSeconds, or the pod is evicted while it may still write %s",
			corev1.TaintNodeUnreachable, blamed)))
	}
	return errs
}

// checkHoldInTime warns when an update makes an existing pod one to hold, which only a new pod can be.
func checkHoldInTime(s subject) field.ErrorList {
	if s.old == nil || !isHeld(s.fenced) || isHeld(s.oldFenced) || fencing.HasHold(s.pod) {
		return nil
	}
	return field.ErrorList{field.Forbidden(metadataPath, fmt.Sprintf(
		"the verdict is now %s, but an existing pod gets no hold, so a lost node could leave two writers of %s; create the pod again",
		s.fenced.Verdict, fencing.Describe(s.fenced.Blamed())))}
}
