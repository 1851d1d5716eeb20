package measure

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestDescribeImages(t *testing.T) {
	filesystems := []v1alpha1.Filesystem{{Device: "b", Space: v1alpha1.Space{CapacityBytes: 500, FreeBytes: 400}}}
	stock := []corev1.ContainerImage{
		{Names: []string{"docker.io/library/nginx:latest"}, SizeBytes: 1},
		{Names: []string{"registry.example/app@sha256:old"}, SizeBytes: 10},
		{Names: []string{"registry.example/app:v0"}, SizeBytes: 100},
	}
	pods := []Pod{PodOf(&corev1.Pod{
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Image: "nginx"}, {Image: "registry.example/app:moved"}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{ImageID: "registry.example/app@sha256:old"}}},
	})}
	for name, c := range map[string]struct {
		separate *fsStats
		want     v1alpha1.NodeImages
	}{
		"on kubelet's disk": {nil, v1alpha1.NodeImages{UnusedBytes: 100}},
		"on a pool's":       {&fsStats{CapacityBytes: 500, AvailableBytes: 399}, v1alpha1.NodeImages{UnusedBytes: 100, Device: "b"}},
		"on another of that size": {
			&fsStats{CapacityBytes: 500, AvailableBytes: 200},
			v1alpha1.NodeImages{UnusedBytes: 100, Filesystem: &v1alpha1.Space{CapacityBytes: 500, FreeBytes: 200, MarginBytes: 100}},
		},
	} {
		check(t, name, c.want, describeImages(filesystems, c.separate, stock, pods))
	}
}
