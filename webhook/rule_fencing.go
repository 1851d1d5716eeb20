package webhook

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkFencing refuses a new pod whose verdict is denied, or that a hold would not
// protect. Refusing to select a pod that already runs would make nothing safer.
func checkFencing(s subject) field.ErrorList {
	if s.fenced == nil || s.old != nil {
		return nil
	}
	return fencing.Violations(s.pod, s.policy.spec.Fencing, *s.fenced)
}

// checkUnfenced says before the outage what will become of a pod with unfenced volumes.
func checkUnfenced(s subject) field.ErrorList {
	if s.fenced == nil || s.old != nil || slices.Contains(s.policy.spec.Fencing.Deny, s.fenced.Verdict) {
		return nil
	}
	unfenced := s.fenced.Of(fencing.Unfenced)
	if len(unfenced) == 0 {
		return nil
	}
	outcome := "is held, not failed over, as that node could go on writing"
	if !isHeld(s.fenced) {
		outcome = "is failed over by evictMixedVolumeTypes, though that node could go on writing"
	}
	return field.ErrorList{field.Forbidden(specPath.Child("volumes"), fmt.Sprintf(
		"the verdict is %s: if its node is lost, the pod %s %s", s.fenced.Verdict, outcome, fencing.Describe(unfenced)))}
}

// checkFailoverHonoured warns when a pod asks for failover and its Profile gives none.
func checkFailoverHonoured(s subject) field.ErrorList {
	if s.policy.spec == nil || s.fenced != nil || !asksForFailover(s.pod) {
		return nil
	}
	detail := fmt.Sprintf("has no effect, as Profile %q has no spec.fencing", s.policy.name)
	if s.policy.spec.Fencing != nil {
		detail = fmt.Sprintf("has no effect, as the fencing of Profile %q does not select the pod", s.policy.name)
	}
	return field.ErrorList{field.Forbidden(metadataPath.Child("labels").Key(v1alpha1.LabelFailover), detail)}
}

// checkCanMove warns of a template whose storage allows a failover that has nowhere to go.
func checkCanMove(s subject) field.ErrorList {
	if s.template == "" || s.fenced == nil || s.fenced.Action != fencing.FailOver {
		return nil
	}
	node, by := fencing.TiedNode(s.pod)
	if node == "" {
		return nil
	}
	return field.ErrorList{field.Forbidden(by, fmt.Sprintf("ties every pod to node %s, so none is failed over when that is lost; let them run on other nodes", node))}
}
