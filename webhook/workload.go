package webhook

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/fencing"
)

const (
	kindDeployment  = "Deployment"
	kindDaemonSet   = "DaemonSet"
	kindStatefulSet = "StatefulSet"
)

// workload is what the rules read of Deployments, StatefulSets, DaemonSets, Jobs and CronJobs.
type workload struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Template    corev1.PodTemplateSpec `json:"template"`
		JobTemplate *workload              `json:"jobTemplate"`
		Replicas    *int32                 `json:"replicas"`

		Strategy appsv1.DeploymentStrategy `json:"strategy"`
		// UpdateStrategy also takes a StatefulSet's, which never surges.
		UpdateStrategy appsv1.DaemonSetUpdateStrategy `json:"updateStrategy"`

		VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`
		Ordinals             *appsv1.StatefulSetOrdinals    `json:"ordinals"`
	} `json:"spec"`
}

// firstPod returns the subject of the workload's first pod.
func (w *workload) firstPod(namespace string) subject {
	template, path := &w.Spec.Template, "spec.template"
	if job := w.Spec.JobTemplate; job != nil {
		template, path = &job.Spec.Template, "spec.jobTemplate.spec.template"
	}
	s := subject{pod: &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, template: path, workload: w}
	s.pod.Namespace, s.pod.UID = namespace, ""
	if w.Kind == kindStatefulSet {
		s.pod, s.planned = fencing.Replica(&appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Name: w.Metadata.Name},
			Spec:       appsv1.StatefulSetSpec{Ordinals: w.Spec.Ordinals, VolumeClaimTemplates: w.Spec.VolumeClaimTemplates},
		}, *s.pod, 0)
	}
	return s
}

// rolloutOf returns the strategy of the Deployment or DaemonSet that made a pod, or nil.
func (l lookup) rolloutOf(ctx context.Context, pod *corev1.Pod) (*workload, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	var err error
	found := func(kind string, into client.Object) bool {
		if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() || owner.Kind != kind || !canName(owner.Name) {
			return false
		}
		if err = l.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, into); err != nil {
			err = client.IgnoreNotFound(fmt.Errorf("reading %s %q: %w", kind, owner.Name, err))
			return false
		}
		return into.GetUID() == owner.UID
	}
	if set := (&appsv1.ReplicaSet{}); found("ReplicaSet", set) {
		owner = metav1.GetControllerOfNoCopy(set)
	}
	var w workload
	if d := (&appsv1.Deployment{}); found(kindDeployment, d) {
		w.Spec.Replicas, w.Spec.Strategy = d.Spec.Replicas, d.Spec.Strategy
	} else if d := (&appsv1.DaemonSet{}); found(kindDaemonSet, d) {
		w.Spec.UpdateStrategy = d.Spec.UpdateStrategy
	} else {
		return nil, err
	}
	w.Kind, w.Metadata.Name = owner.Kind, owner.Name
	return &w, nil
}
