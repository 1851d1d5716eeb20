package rules

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// checkSyncGate refuses a pod that could write a claim beside a Sync's receiver, or while the claim is on standby.
func checkSyncGate(s Subject) field.ErrorList {
	if s.Locked == "" || s.Profile.Spec == nil || podintent.HasGate(s.Pod, v1alpha1.GateSync) {
		return nil
	}
	path, detail := specPath.Child("schedulingGates"), "the pod needs the gate "+v1alpha1.GateSync
	if s.Pod.Spec.NodeName != "" {
		path, detail = specPath.Child("nodeName"), "a pod with nodeName cannot be made to wait, so use node affinity, or run kubectl stow promote first"
	}
	return field.ErrorList{field.Forbidden(path, detail+": "+s.Locked)}
}
