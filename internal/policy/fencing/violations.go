package fencing

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

var specPath = field.NewPath("spec")

// Violations lists what a Profile in mode Enforce refuses in a selected pod, by
// the pod's fields. A pod with no UID counts as one that is yet to be created.
func Violations(pod *corev1.Pod, settings *v1alpha1.Fencing, result Result) field.ErrorList {
	var errs field.ErrorList
	if slices.Contains(settings.Deny, result.Verdict) {
		detail := fmt.Sprintf("the Profile's fencing.deny lists the verdict %s", result.Verdict)
		if blamed := result.Blamed(); len(blamed) > 0 {
			detail += ", which the pod has because of " + Describe(blamed)
		}
		errs = append(errs, field.Forbidden(specPath.Child("volumes"), detail+"; use other storage, or have fencing.deny changed"))
	}
	if result.Action != Hold {
		return errs
	}
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil && *grace == 0 {
		errs = append(errs, field.Forbidden(specPath.Child("terminationGracePeriodSeconds"),
			"with 0, a deleted pod is gone before it has stopped, so the next could be a second writer of "+Describe(result.Blamed())+"; set it to 1 or more"))
	}
	if pod.Spec.NodeName != "" && pod.UID == "" {
		errs = append(errs, field.Forbidden(specPath.Child("nodeName"),
			"a pod with nodeName cannot be made to wait for another writer of "+Describe(result.Blamed())+"; use node affinity instead"))
	}
	return errs
}

// DeploymentViolations finds a rollout that surges and would wait forever, by the
// Deployment's field. pod is one of its pods, or its template, and result is that
// pod's. The spec need not have been through the API server's defaults.
func DeploymentViolations(spec *appsv1.DeploymentSpec, pod *corev1.Pod, result Result) field.ErrorList {
	contested := Contested(pod, result)
	if len(contested) == 0 || spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return nil
	}
	// One that is scaled to zero will be scaled up, which no webhook of ours sees.
	replicas := 1
	if spec.Replicas != nil {
		replicas = max(1, int(*spec.Replicas))
	}
	var rolling appsv1.RollingUpdateDeployment
	if spec.Strategy.RollingUpdate != nil {
		rolling = *spec.Strategy.RollingUpdate
	}
	quarter := intstr.FromString("25%")
	surge, unavailable := scaled(rolling.MaxSurge, quarter, replicas, true), scaled(rolling.MaxUnavailable, quarter, replicas, false)
	// Only one pod runs at a time, so the rollout may stop it only if all may be unavailable.
	if surge == 0 || unavailable >= replicas {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("strategy"), surgeDetail(contested)+"; use the type Recreate")}
}

// DaemonSetViolations is as DeploymentViolations.
func DaemonSetViolations(spec *appsv1.DaemonSetSpec, pod *corev1.Pod, result Result) field.ErrorList {
	contested, strategy := Contested(pod, result), &spec.UpdateStrategy
	// A percentage is rounded up, so the number of nodes does not matter.
	if len(contested) == 0 || strategy.Type == appsv1.OnDeleteDaemonSetStrategyType || strategy.RollingUpdate == nil ||
		scaled(strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0), 1, true) == 0 {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath.Child("updateStrategy"), surgeDetail(contested)+"; set maxSurge to 0 and maxUnavailable to 1")}
}

func surgeDetail(contested []Volume) string {
	return "a rollout that surges would wait forever: the old pod stays until the new one is ready, and the new one waits for it to stop writing " + Describe(contested)
}

// scaled gives 0 for a malformed amount, which the API server refuses.
func scaled(amount *intstr.IntOrString, fallback intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(amount, fallback), total, roundUp)
	return n
}

// Contested returns the volumes for which a held pod and another of the same
// template would wait for each other. Each pod has an ephemeral volume to itself.
func Contested(pod *corev1.Pod, result Result) []Volume {
	if result.Action != Hold {
		return nil
	}
	var contested []Volume
	for i, v := range result.Volumes {
		if v.Class == Unfenced && pod.Spec.Volumes[i].Ephemeral == nil {
			contested = append(contested, v)
		}
	}
	return contested
}

// SharedVolumeErrors refuses an annotation kubestow.io/shared-volumes that names
// something other than the pod's volumes. It is a fault in either mode.
func SharedVolumeErrors(pod *corev1.Pod) field.ErrorList {
	shared := SharedVolumes(pod.Annotations)
	if len(shared) == 0 {
		return nil
	}
	known := make(map[string]bool, len(pod.Spec.Volumes))
	for i := range pod.Spec.Volumes {
		known[pod.Spec.Volumes[i].Name] = true
	}
	at := slices.IndexFunc(shared, func(name string) bool { return !known[name] })
	if at < 0 {
		return nil
	}
	return field.ErrorList{field.Forbidden(field.NewPath("metadata", "annotations").Key(v1alpha1.AnnotationSharedVolumes), fmt.Sprintf(
		"the pod has no volume %.80q; list names from spec.volumes, not those of claims, with commas between them", shared[at]))}
}
