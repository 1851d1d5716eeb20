package fencing

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// PiraeusDriver is the CSI driver whose pods the Piraeus HA controller fails over.
	PiraeusDriver = "linstor.csi.linbit.com"
	// AnnotationPiraeusIgnore, with any value, keeps that controller from deleting a pod. It means nothing to KubeStow's own.
	AnnotationPiraeusIgnore = "drbd.linbit.com/ignore-fail-over"
)

// IsPiraeusHAController reports a pod of that controller. It goes by the image,
// Piraeus's or LINBIT's, or else by the names that the Piraeus operator gives.
func IsPiraeusHAController(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		image, _, _ := strings.Cut(c.Image, "@")
		image, _, _ = strings.Cut(path.Base(image), ":")
		return image == "piraeus-ha-controller" || image == "linstor-k8s-ha-controller" ||
			c.Name == "ha-controller" && pod.Labels["app.kubernetes.io/component"] == "ha-controller" && slices.Contains(c.Args, "/agent")
	})
}

// PiraeusWouldAct reports whether a Piraeus HA controller, if one runs, may delete
// this pod whatever its verdict. result is the pod's.
func PiraeusWouldAct(pod *corev1.Pod, result Result) bool {
	_, exempt := pod.Annotations[AnnotationPiraeusIgnore]
	return !exempt && len(pod.OwnerReferences) > 0 && slices.ContainsFunc(result.Volumes, func(v Volume) bool { return v.Driver == PiraeusDriver })
}
