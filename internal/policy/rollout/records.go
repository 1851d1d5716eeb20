// Package rollout decides whether a workload must be rolled for its pods to have
// the right OnDemandSidecars. It works on small records of pods and workloads,
// and does no I/O.
package rollout

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// Labels is a label set as ",key=value,key=value,", a fraction of a map's size.
type Labels string

func packLabels(set labels.Set) Labels { return Labels("," + set.String() + ",") }

// Lookup implements labels.Labels.
func (l Labels) Lookup(key string) (string, bool) {
	_, rest, found := strings.Cut(string(l), ","+key+"=")
	value, _, _ := strings.Cut(rest, ",")
	return value, found
}

// Has implements labels.Labels.
func (l Labels) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

// Get implements labels.Labels.
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Carried is a sidecar in a pod.
type Carried struct {
	injection.Injected
	// Running means that both the container and the pod are ready. The
	// container's status alone goes stale when its node is lost.
	Running bool
}

// Pod is all that is kept of a pod.
type Pod struct {
	Name   string
	Labels Labels
	Owner  sidecarapi.Owner
	// Stamp is that of the template which it was made from.
	Stamp    string
	Sidecars []Carried
}

// PodOf returns nil for a pod that has ended, is being deleted, or mirrors a static pod.
func PodOf(pod *corev1.Pod) *Pod {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if mirror || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	record := &Pod{Name: pod.Name, Labels: packLabels(pod.Labels), Owner: injection.OwnerOf(pod), Stamp: pod.Annotations[sidecarapi.AnnotationRollout]}
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, injected := range injection.InjectedInto(pod) {
		runs := func(c corev1.ContainerStatus) bool {
			return c.Name == injected.Container && c.Ready && c.State.Running != nil
		}
		running := slices.ContainsFunc(pod.Status.ContainerStatuses, runs) || slices.ContainsFunc(pod.Status.InitContainerStatuses, runs)
		record.Sidecars = append(record.Sidecars, Carried{injected, ready && running})
	}
	return record
}

// Sidecar finds one by the name of its OnDemandSidecar.
func (p *Pod) Sidecar(name string) (Carried, bool) {
	for _, carried := range p.Sidecars {
		if carried.Name == name {
			return carried, true
		}
	}
	return Carried{}, false
}

// Workload is all that is kept of a Deployment, StatefulSet or DaemonSet.
type Workload struct {
	sidecarapi.Owner
	UID types.UID
	// Labels and Stamp are those of its template, and Template is a digest of all but the stamp.
	Labels          Labels
	Stamp, Template string
	// CannotRoll says why a new stamp would not replace its pods, and what to do.
	CannotRoll string
}

// WorkloadOf returns nil for one that is being deleted.
func WorkloadOf(object runtime.Object) *Workload {
	w := &Workload{}
	const onDelete = "has the update strategy OnDelete; delete its pods"
	switch o := object.(type) {
	case *appsv1.Deployment:
		w.Owner, w.UID = sidecarapi.Owner{Kind: injection.KindDeployment, Name: o.Name}, o.UID
		if o.Spec.Paused {
			w.CannotRoll = "is paused; resume it"
		}
	case *appsv1.StatefulSet:
		w.Owner, w.UID = sidecarapi.Owner{Kind: injection.KindStatefulSet, Name: o.Name}, o.UID
		if strategy := o.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			w.CannotRoll = onDelete
		} else if rolling := strategy.RollingUpdate; rolling != nil && rolling.Partition != nil && *rolling.Partition > 0 {
			w.CannotRoll = fmt.Sprintf("has the partition %d; set it to 0", *rolling.Partition)
		}
	case *appsv1.DaemonSet:
		w.Owner, w.UID = sidecarapi.Owner{Kind: injection.KindDaemonSet, Name: o.Name}, o.UID
		if o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			w.CannotRoll = onDelete
		}
	}
	pod := NextPod(object)
	if pod == nil {
		return nil
	}
	if _, copied := pod.Annotations[v1alpha1.AnnotationInjectedSidecars]; copied {
		w.CannotRoll = "has the annotation " + v1alpha1.AnnotationInjectedSidecars + " in its template; remove it, and the containers that it lists"
	}
	w.Labels, w.Stamp = packLabels(pod.Labels), pod.Annotations[sidecarapi.AnnotationRollout]
	delete(pod.Annotations, sidecarapi.AnnotationRollout)
	w.Template = injection.Digest(pod)
	return w
}

// NextPod is a pod like the next that a workload will make, or nil if it will make none.
func NextPod(object runtime.Object) *corev1.Pod {
	var template *corev1.PodTemplateSpec
	var claims []corev1.PersistentVolumeClaim
	var deleted bool
	switch o := object.(type) {
	case *appsv1.Deployment:
		template, deleted = o.Spec.Template.DeepCopy(), o.DeletionTimestamp != nil
	case *appsv1.StatefulSet:
		template, deleted, claims = o.Spec.Template.DeepCopy(), o.DeletionTimestamp != nil, o.Spec.VolumeClaimTemplates
	case *appsv1.DaemonSet:
		template, deleted = o.Spec.Template.DeepCopy(), o.DeletionTimestamp != nil
	}
	if template == nil || deleted {
		return nil
	}
	pod := &corev1.Pod{Spec: template.Spec}
	pod.Labels, pod.Annotations = template.Labels, template.Annotations
	for _, claim := range claims {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		others := slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		pod.Spec.Volumes = append(others, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	return pod
}
