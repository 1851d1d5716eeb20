package dataset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestCanWrite(t *testing.T) {
	writable := []corev1.VolumeMount{{Name: "data"}}
	main := func(p *corev1.Pod) { p.Spec.Containers[0].VolumeMounts = writable }
	for _, tc := range []struct {
		name   string
		change func(*corev1.Pod)
		want   bool
	}{
		{"a read-only mount", func(*corev1.Pod) {}, false},
		{"a writable mount", main, true},
		{"of an init container", func(p *corev1.Pod) { p.Spec.InitContainers = []corev1.Container{{VolumeMounts: writable}} }, true},
		{"of an ephemeral container", func(p *corev1.Pod) {
			p.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{VolumeMounts: writable}}}
		}, true},
		{"of a read-only volume", func(p *corev1.Pod) { main(p); p.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true }, false},
		{"of another claim", func(p *corev1.Pod) { main(p); p.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = "other" }, false},
		{"in a pod that has ended", func(p *corev1.Pod) { main(p); p.Status.Phase = corev1.PodFailed }, false},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			Containers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "data", ReadOnly: true}, {Name: "scratch"}}}},
			Volumes: []corev1.Volume{
				{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "set"}}},
				{Name: "scratch"},
			},
		}}
		tc.change(pod)
		if got := canWrite(pod, "set"); got != tc.want {
			t.Errorf("%s: got %t, want %t", tc.name, got, tc.want)
		}
	}
}
