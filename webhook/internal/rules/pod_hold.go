package rules

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkHold refuses a new pod that lacks the hold it needs, and an update that
// undoes one. The chart keeps the manager's own removal of the gate from coming here.
func checkHold(s Subject) (errs field.ErrorList) {
	gatesPath, tolerationsPath := specPath.Child("schedulingGates"), specPath.Child("tolerations")
	gated := fencing.IsGated(s.Pod)
	if s.Old == nil {
		if s.Template != "" || !s.Fenced.Held() {
			return nil
		}
		const cause = "the pod's storage has just changed, or another webhook removed it; try again"
		if !gated && s.Pod.Spec.NodeName == "" {
			errs = append(errs, field.Required(gatesPath, fmt.Sprintf("the gate %s is missing: %s", v1alpha1.GateFencing, cause)))
		}
		if !fencing.HasHold(s.Pod) {
			errs = append(errs, field.Required(tolerationsPath, fmt.Sprintf("an endless toleration of %s is missing: %s", corev1.TaintNodeUnreachable, cause)))
		}
		return errs
	}

	if !s.OldFenced.Held() {
		if !gated && fencing.IsGated(s.Old) && fencing.IsMarkedForTurn(s.Old) && s.Profile.Fencing() != nil {
			errs = append(errs, field.Forbidden(gatesPath, fmt.Sprintf("the gate %s goes by itself, and the pod's events say what it waits for", v1alpha1.GateFencing)))
		}
		return errs
	}
	blamed := fencing.Describe(s.OldFenced.Blamed())
	if !gated && fencing.IsGated(s.Old) {
		errs = append(errs, field.Forbidden(gatesPath, fmt.Sprintf(
			"the gate %s goes by itself once no other pod can write %s; if that pod's node is lost, power it off and run kubectl stow release",
			v1alpha1.GateFencing, blamed)))
	}
	if !fencing.HasHold(s.Pod) && fencing.HasHold(s.Old) {
		errs = append(errs, field.Forbidden(tolerationsPath, fmt.Sprintf(
			"the first one that matches %s must have no tolerationSeconds, or the pod is evicted while it may still write %s",
			corev1.TaintNodeUnreachable, blamed)))
	}
	return errs
}
