package webhook

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// workload is what Deployments, StatefulSets, DaemonSets, Jobs and CronJobs have in common.
type workload struct {
	Spec struct {
		Template             corev1.PodTemplateSpec         `json:"template"`
		JobTemplate          *workload                      `json:"jobTemplate"`
		VolumeClaimTemplates []metav1.PartialObjectMetadata `json:"volumeClaimTemplates"`
	} `json:"spec"`
}

// adviseWorkload says at once what would otherwise show only in the events of a
// ReplicaSet, or at a CronJob's next run.
func (v *validator) adviseWorkload(ctx context.Context, request *admission.Request) ([]string, reason, error) {
	var w workload
	if err := decodeObject(request.Object, &w); err != nil {
		return nil, reasonNone, err
	}
	template, path := &w.Spec.Template, "spec.template"
	if job := w.Spec.JobTemplate; job != nil {
		template, path = &job.Spec.Template, "spec.jobTemplate.spec.template"
	}
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = request.Namespace
	// A StatefulSet's controller adds these volumes, in place of any of the same name.
	for _, claim := range w.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}
		if own := volumeNamed(pod, claim.Name); own != nil {
			*own = volume
		} else {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}

	verdict, err := v.judge(ctx, subject{pod: pod, template: path})
	var warnings []string
	for _, violation := range verdict.violations {
		warnings = append(warnings, "pods will be refused: "+violation.Error())
	}
	return append(warnings, verdict.warnings...), verdict.reason, err
}
