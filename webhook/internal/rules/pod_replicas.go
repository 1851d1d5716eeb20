package rules

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkReplicasCanRun warns of a workload whose replicas will wait for each other.
func checkReplicasCanRun(s Subject) field.ErrorList {
	if s.Template == "" || s.Fenced == nil {
		return nil
	}
	contested := fencing.Contested(s.Pod, *s.Fenced)
	var replicas *int32
	switch w := s.Workload.(type) {
	case *appsv1.DaemonSet:
		return onlyOneRuns(specPath.Child("volumes"), "DaemonSet's", contested)
	case *appsv1.Deployment:
		replicas = w.Spec.Replicas
	case *appsv1.StatefulSet:
		replicas = w.Spec.Replicas
		contested = slices.DeleteFunc(contested, func(v fencing.Volume) bool {
			return slices.ContainsFunc(w.Spec.VolumeClaimTemplates, func(own corev1.PersistentVolumeClaim) bool { return own.Name == v.Name })
		})
	}
	if replicas == nil || *replicas < 2 {
		return nil
	}
	return onlyOneRuns(replicasPath, fmt.Sprint(*replicas), contested)
}

func onlyOneRuns(path *field.Path, pods string, contested []fencing.Volume) field.ErrorList {
	if len(contested) == 0 {
		return nil
	}
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf(
		"only one of the %s pods will run, as each writes %s; if they can all do so at once, name it in the annotation %s",
		pods, fencing.Describe(contested), v1alpha1.AnnotationSharedVolumes))}
}
