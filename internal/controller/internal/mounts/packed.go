package mounts

import (
	"fmt"
	"hash/maphash"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// A packedPod is one that matters to fencing, packed. It never changes.
type packedPod struct {
	namespace, name, node string
	uid                   types.UID
	created               int64
	// labels is their hash, so that a change is noticed.
	labels                   uint64
	deleting, gated, piraeus bool
	// shape is the encoded outline, which is smaller than what it would take to share it.
	shape string
}

var labelSeed = maphash.MakeSeed()

// pack returns nil for a pod that is of no interest, and previous if there is no news.
func pack(pod *corev1.Pod, previous *packedPod) *packedPod {
	if fencing.HasEnded(pod) {
		return nil
	}
	f := packedPod{
		namespace: pod.Namespace, name: pod.Name, node: pod.Spec.NodeName, uid: pod.UID, created: pod.CreationTimestamp.Unix(),
		deleting: pod.DeletionTimestamp != nil, gated: fencing.IsGated(pod), piraeus: fencing.IsPiraeusHAController(pod),
	}
	outline := outlineOf(pod)
	if len(outline.Spec.Volumes) == 0 && !f.gated && !f.piraeus {
		return nil
	}
	for key, value := range pod.Labels {
		f.labels += maphash.Comparable(labelSeed, [2]string{key, value})
	}
	// What was decoded always encodes.
	shape, _ := outline.Marshal()
	if f.shape = string(shape); previous != nil && *previous == f {
		return previous
	}
	return &f
}

// outlineOf keeps what fencing.Gate reads, but for what the other fields have.
func outlineOf(pod *corev1.Pod) *corev1.Pod {
	outline := &corev1.Pod{Spec: corev1.PodSpec{SchedulingGates: pod.Spec.SchedulingGates}}
	_, judged := pod.Annotations[v1alpha1.AnnotationFencing]
	if kind, isMover := pod.Labels[moverpod.LabelKind]; judged || fencing.IsGated(pod) {
		outline.Labels = pod.Labels
	} else if isMover {
		outline.Labels = map[string]string{moverpod.LabelKind: kind}
	}
	for _, key := range []string{v1alpha1.AnnotationSharedVolumes, v1alpha1.AnnotationFencing, v1alpha1.AnnotationApplied} {
		if value, ok := pod.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&outline.ObjectMeta, key, value)
		}
	}
	for i := range pod.Spec.Volumes {
		if fencing.Identity(pod, &pod.Spec.Volumes[i]) != "" {
			outline.Spec.Volumes = append(outline.Spec.Volumes, pod.Spec.Volumes[i])
		}
	}
	kept := func(name string) bool {
		return slices.ContainsFunc(outline.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	}
	all := fencing.AsOneContainer(&pod.Spec)
	all.VolumeMounts = slices.DeleteFunc(all.VolumeMounts, func(m corev1.VolumeMount) bool { return !kept(m.Name) })
	outline.Spec.Containers = []corev1.Container{all}
	return outline
}

func (r *packedPod) unpack() *corev1.Pod {
	pod := &corev1.Pod{}
	if err := pod.Unmarshal([]byte(r.shape)); err != nil {
		panic(fmt.Sprintf("decoding what was just encoded of pod %s/%s: %v", r.namespace, r.name, err))
	}
	pod.Namespace, pod.Name, pod.UID = r.namespace, r.name, r.uid
	pod.CreationTimestamp, pod.Spec.NodeName = metav1.Unix(r.created, 0), r.node
	if r.deleting {
		// Only its presence is read.
		pod.DeletionTimestamp = &pod.CreationTimestamp
	}
	return pod
}
