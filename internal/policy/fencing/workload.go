package fencing

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Replica turns the pod of a StatefulSet's template into its nth, counted from 0,
// as the set's controller would. It also returns, by name, the claims that the
// controller makes for that pod unless they exist. It changes neither argument.
func Replica(set *appsv1.StatefulSet, pod corev1.Pod, n int) (*corev1.Pod, map[string]*corev1.PersistentVolumeClaim) {
	if set.Spec.Ordinals != nil {
		n += int(set.Spec.Ordinals.Start)
	}
	pod.Name = set.Name + "-" + strconv.Itoa(n)
	pod.Labels = maps.Collect(maps.All(pod.Labels))
	pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, strconv.Itoa(n)

	// The template's volumes keep their places, as messages name them by index.
	pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
	planned := make(map[string]*corev1.PersistentVolumeClaim, len(set.Spec.VolumeClaimTemplates))
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Name}
		claim.Namespace, claim.Name = pod.Namespace, volume.Name+"-"+pod.Name
		planned[claim.Name], volume.PersistentVolumeClaim = &claim, &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
		if at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }); at >= 0 {
			pod.Spec.Volumes[at] = volume
		} else {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return &pod, planned
}

// Immovable says why no pod would take this one's place on another node, so that
// it is never failed over. It is empty if one would.
func Immovable(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	_, mirrors := pod.Annotations[corev1.MirrorPodAnnotationKey]
	switch {
	case mirrors || owner != nil && owner.APIVersion == "v1" && owner.Kind == "Node":
		return "it is a static pod, which belongs to its node"
	case owner == nil:
		return "it has no controller, so nothing would replace it; run it from a StatefulSet or another workload"
	case owner.APIVersion == "apps/v1" && owner.Kind == "DaemonSet":
		return "it is of DaemonSet " + owner.Name + ", and belongs to its node"
	}
	// An operator may choose another node for the next pod, but Kubernetes' own controllers copy their template.
	if node, by := TiedNode(pod); node != "" && slices.Contains([]string{"v1", "apps/v1", "batch/v1"}, owner.APIVersion) {
		return "its template's " + by.String() + " ties every replacement to node " + node
	}
	return ""
}
