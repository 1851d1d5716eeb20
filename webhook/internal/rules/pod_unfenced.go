package rules

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkUnfenced says before the outage what will become of a pod with unfenced volumes.
func checkUnfenced(s Subject) field.ErrorList {
	if s.Fenced == nil || s.Old != nil || slices.Contains(s.Profile.Spec.Fencing.Deny, s.Fenced.Verdict) {
		return nil
	}
	unfenced := s.Fenced.Of(fencing.Unfenced)
	if len(unfenced) == 0 {
		return nil
	}
	outcome := "is held, not failed over, as that node could go on writing"
	if !s.Fenced.Held() {
		outcome = "is failed over by evictMixedVolumeTypes, though that node could go on writing"
	}
	return field.ErrorList{field.Forbidden(specPath.Child("volumes"), fmt.Sprintf(
		"the verdict is %s: if its node is lost, the pod %s %s", s.Fenced.Verdict, outcome, fencing.Describe(unfenced)))}
}
