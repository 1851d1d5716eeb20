package rules

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Subject is all that a rule for pods may look at.
type Subject struct {
	// Pod has a UID only in an update.
	Pod *corev1.Pod
	// Old is the stored pod in an update, and otherwise nil.
	Old *corev1.Pod
	// Template is the path of the pod in Workload, if it is only a template.
	Template string
	// Workload is the template's. For a pod, it is the Deployment or DaemonSet
	// that made it, and is set only if the pod may have to wait for its siblings.
	Workload runtime.Object
	// Planned are the claims that a StatefulSet will make for the pod, by name.
	Planned map[string]*corev1.PersistentVolumeClaim

	Installation Installation
	Profile      profile.Governing
	Facts        profile.Facts
	// Awaited is set if the pod would run ahead of an Import.
	Awaited *Awaited
	// Locked says why the pod would have to wait for a Sync, if it lacks the gate for that.
	Locked string
	// Fenced and OldFenced are nil for a pod that fencing does not select.
	Fenced, OldFenced *fencing.Result
	// Intrudes are the unfenced volumes that the pod would come to write with no turn at the gate.
	Intrudes []fencing.Volume
}

// Awaited is an Import that has yet to fill one of a pod's claims.
type Awaited struct{ Import, Claim string }

// Installation describes the other parts of KubeStow.
type Installation struct {
	// Pools are the names of the pools that the agents measure.
	Pools []string
	// SchedulerNames are the names that stow-scheduler answers to.
	SchedulerNames []string
}

func (i Installation) hasScheduler(name string) bool {
	return name == corev1.DefaultSchedulerName || slices.Contains(i.SchedulerNames, name)
}

// FirstPodOf returns the subject of a workload's first pod, with nothing looked up yet.
func FirstPodOf(workload runtime.Object, namespace string) (Subject, error) {
	s := Subject{Workload: workload, Template: "spec.template"}
	var template corev1.PodTemplateSpec
	switch w := workload.(type) {
	case *appsv1.Deployment:
		template = w.Spec.Template
	case *appsv1.StatefulSet:
		template = w.Spec.Template
	case *appsv1.DaemonSet:
		template = w.Spec.Template
	case *batchv1.Job:
		template = w.Spec.Template
	case *batchv1.CronJob:
		template, s.Template = w.Spec.JobTemplate.Spec.Template, "spec.jobTemplate.spec.template"
	default:
		return s, fmt.Errorf("a %T has no pod template", workload)
	}
	s.Pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	s.Pod.Namespace, s.Pod.UID = namespace, ""
	if set, ok := workload.(*appsv1.StatefulSet); ok {
		s.Pod, s.Planned = fencing.Replica(set, *s.Pod, 0)
	}
	return s, nil
}
