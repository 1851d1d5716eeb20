package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkHoldInTime warns when an update makes an existing pod one to hold, which only a new pod can be.
func checkHoldInTime(s Subject) field.ErrorList {
	if s.Old == nil || !s.Fenced.Held() || s.OldFenced.Held() || fencing.HasHold(s.Pod) {
		return nil
	}
	return field.ErrorList{field.Forbidden(metadataPath, fmt.Sprintf(
		"the verdict is now %s, but an existing pod gets no hold, so a lost node could leave two writers of %s; create the pod again",
		s.Fenced.Verdict, fencing.Describe(s.Fenced.Blamed())))}
}
