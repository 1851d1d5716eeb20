package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkGate refuses a pod that could start on a claim which an Import has yet to fill.
func checkGate(s Subject) field.ErrorList {
	if s.Awaited == nil || s.Profile.Spec == nil || podintent.HasGate(s.Pod, v1alpha1.GateImport) {
		return nil
	}
	cause := fmt.Sprintf("Import %q has not filled claim %q yet", s.Awaited.Import, s.Awaited.Claim)
	path, detail := specPath.Child("schedulingGates"), fmt.Sprintf("%s, so the pod needs the gate %s; try again", cause, v1alpha1.GateImport)
	switch {
	case s.Old != nil:
		detail = fmt.Sprintf("%s; the gate %s goes by itself once it has, or once you delete the Import", cause, v1alpha1.GateImport)
	case s.Pod.Spec.NodeName != "":
		path, detail = specPath.Child("nodeName"), cause+", and a pod with nodeName cannot be made to wait; use node affinity instead, or create the pod later"
	}
	return field.ErrorList{field.Forbidden(path, detail)}
}
