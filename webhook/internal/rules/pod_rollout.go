package rules

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkRollout refuses the held pods of a workload whose next rollout would wait forever.
func checkRollout(s Subject) (errs field.ErrorList) {
	if s.Fenced == nil {
		return nil
	}
	var kind, name string
	switch w := s.Workload.(type) {
	case *appsv1.Deployment:
		kind, name, errs = "Deployment", w.Name, fencing.DeploymentViolations(&w.Spec, s.Pod, *s.Fenced)
	case *appsv1.DaemonSet:
		kind, name, errs = "DaemonSet", w.Name, fencing.DaemonSetViolations(&w.Spec, s.Pod, *s.Fenced)
	}
	if s.Template == "" {
		for i, err := range errs {
			errs[i] = field.Forbidden(metadataPath.Child("ownerReferences"), fmt.Sprintf("%s of %s %q: %s", err.Field, kind, name, err.Detail))
		}
	}
	return errs
}
