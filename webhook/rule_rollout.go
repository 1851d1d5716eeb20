package webhook

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkRollout refuses the held pods of a workload whose next rollout would wait forever.
func checkRollout(s subject) (errs field.ErrorList) {
	w := s.workload
	if w == nil || s.fenced == nil {
		return nil
	}
	switch w.Kind {
	case kindDeployment:
		errs = fencing.DeploymentViolations(&appsv1.DeploymentSpec{Replicas: w.Spec.Replicas, Strategy: w.Spec.Strategy}, s.pod, *s.fenced)
	case kindDaemonSet:
		errs = fencing.DaemonSetViolations(&appsv1.DaemonSetSpec{UpdateStrategy: w.Spec.UpdateStrategy}, s.pod, *s.fenced)
	}
	if s.template == "" {
		for i, err := range errs {
			errs[i] = field.Forbidden(metadataPath.Child("ownerReferences"), fmt.Sprintf("%s of %s %q: %s", err.Field, w.Kind, w.Metadata.Name, err.Detail))
		}
	}
	return errs
}

// checkReplicasCanRun warns of a workload whose replicas will wait for each other.
func checkReplicasCanRun(s subject) field.ErrorList {
	w := s.workload
	if s.template == "" || s.fenced == nil {
		return nil
	}
	path, pods := specPath.Child("volumes"), "DaemonSet's"
	if w.Kind != kindDaemonSet {
		if w.Spec.Replicas == nil || *w.Spec.Replicas < 2 {
			return nil
		}
		path, pods = replicasPath, fmt.Sprint(*w.Spec.Replicas)
	}
	contested := slices.DeleteFunc(fencing.Contested(s.pod, *s.fenced), func(v fencing.Volume) bool {
		return slices.ContainsFunc(w.Spec.VolumeClaimTemplates, func(own corev1.PersistentVolumeClaim) bool { return own.Name == v.Name })
	})
	if len(contested) == 0 {
		return nil
	}
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf(
		"only one of the %s pods will run, as each writes %s; if they can all do so at once, name it in the annotation %s",
		pods, fencing.Describe(contested), v1alpha1.AnnotationSharedVolumes))}
}
