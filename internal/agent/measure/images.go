package measure

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// imagesOf has the digests too, as a tag may have moved since the pull.
func imagesOf(pod *corev1.Pod) []string {
	keys := podintent.AppendImages(nil, &pod.Spec)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		keys = append(keys, podintent.ImageKey(c.ImageID))
	}
	return keys
}

// describeImages says where the node's images are. separate is their filesystem if
// kubelet says that it is not its own, and stock is the Node's list of them.
func describeImages(filesystems []v1alpha1.Filesystem, separate *fsStats, stock []corev1.ContainerImage, pods []Pod) v1alpha1.NodeImages {
	var described v1alpha1.NodeImages
	for _, image := range stock {
		if !slices.ContainsFunc(image.Names, func(name string) bool {
			return slices.ContainsFunc(pods, func(p Pod) bool { return slices.Contains(p.images, podintent.ImageKey(name)) })
		}) {
			described.UnusedBytes += max(0, image.SizeBytes)
		}
	}
	if separate == nil {
		return described
	}
	for _, fs := range filesystems {
		if separate.looksLike(fsStats{CapacityBytes: fs.CapacityBytes, AvailableBytes: fs.FreeBytes}) {
			described.Device = fs.Device
			return described
		}
	}
	described.Filesystem = &v1alpha1.Space{CapacityBytes: separate.CapacityBytes, FreeBytes: separate.AvailableBytes, MarginBytes: evictionMargin.Of(separate.CapacityBytes)}
	return described
}

func imagesChanged(last, next v1alpha1.NodeDiskStatus) bool {
	was, now := last.Images, next.Images
	if was.Device != now.Device || (was.Filesystem == nil) != (now.Filesystem == nil) || was.UnusedBytes != now.UnusedBytes {
		return true
	}
	return was.Filesystem != nil && distance(was.Filesystem.FreeBytes, now.Filesystem.FreeBytes) >= step(*was.Filesystem)
}
