package measure

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
)

// podWith mounts each mount's Name as a hostPath.
func podWith(uid types.UID, hasNeed bool, mounts ...corev1.VolumeMount) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}, Spec: corev1.PodSpec{Containers: []corev1.Container{{VolumeMounts: mounts}}}}
	if hasNeed {
		pod.Annotations = map[string]string{v1alpha1.AnnotationDisk: "data=1Gi"}
	}
	for _, m := range mounts {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: m.Name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: m.Name}}})
	}
	return pod
}

func TestFindTargets(t *testing.T) {
	type mount = corev1.VolumeMount
	writes := func(uid types.UID, paths ...string) *corev1.Pod {
		var mounts []mount
		for _, p := range paths {
			mounts = append(mounts, mount{Name: p})
		}
		return podWith(uid, true, mounts...)
	}
	pools := []config.Pool{{Name: "fast", Path: "/data/fast"}, {Name: "data", Path: "/data"}}
	for name, tc := range map[string]struct {
		pods    []*corev1.Pod
		volumes map[string]string
		want    []string
	}{
		"own directories":      {pods: []*corev1.Pod{writes("p", "/data/a/"), writes("q", "/data/a-b", "/data/fast/x")}, want: []string{"p data a", "q data a-b", "q fast x"}},
		"outside or all of it": {pods: []*corev1.Pod{writes("p", "/data", "/database/x", "/data/fast")}},
		"no need":              {pods: []*corev1.Pod{podWith("p", false, mount{Name: "/data/a"})}},
		"read-only":            {pods: []*corev1.Pod{podWith("p", true, mount{Name: "/data/a", ReadOnly: true})}},
		"a subPath":            {pods: []*corev1.Pod{podWith("p", true, mount{Name: "/data", SubPath: "p"})}, want: []string{"p data p"}},
		"a subPathExpr":        {pods: []*corev1.Pod{podWith("p", true, mount{Name: "/data/a", SubPathExpr: "$(POD)"})}},
		"shared":               {pods: []*corev1.Pod{writes("p", "/data/a"), podWith("q", false, mount{Name: "/data/a"})}},
		"overlapping":          {pods: []*corev1.Pod{writes("p", "/data/a"), writes("q", "/data/a/b"), writes("r", "/data/a.b")}, want: []string{"r data a.b"}},
		"one pod, nested":      {pods: []*corev1.Pod{writes("p", "/data/a/b", "/data/a", "/data/a")}, want: []string{"p data a"}},
		"beside an agent":      {pods: []*corev1.Pod{writes("p", "/data/a"), writes("agent", "/", "/data")}, want: []string{"p data a"}},
		"a volume wins":        {pods: []*corev1.Pod{writes("p", "/data/a"), writes("q", "/data/a/v/x")}, volumes: map[string]string{"v": "/data/a/v"}, want: []string{"v data a/v"}},
		"two volumes, one dir": {volumes: map[string]string{"v": "/data/a", "w": "/data/a"}},
	} {
		var pods []Pod
		for _, pod := range tc.pods {
			pods = append(pods, PodOf(pod))
		}
		var got []string
		for pool, targets := range findTargets(pools, pods, tc.volumes) {
			for _, target := range targets {
				got = append(got, fmt.Sprintf("%s%s %s %s", target.pod, target.volume, pool, target.path))
			}
		}
		slices.Sort(got)
		check(t, name, tc.want, got)
	}
}

func TestNodePoolCreditsOnlyWhatEndsWithThePod(t *testing.T) {
	pods := []Pod{PodOf(podWith("p", true, corev1.VolumeMount{Name: "/kubelet/mine"})), PodOf(podWith("q", false))}
	check(t, "targets",
		map[string][]target{"node": {{owner{pool: "node", pod: "p"}, "pods/p/volumes/kubernetes.io~empty-dir"}}},
		findTargets([]config.Pool{{Name: "node", Path: "/kubelet"}}, pods, nil))

	written := map[owner]int64{{pool: "node", pod: "p"}: 10}
	creditSummary(written, pods, map[types.UID]int64{"p": 1, "q": 2, "ended": 3})
	check(t, "with the summary", map[owner]int64{{pool: "node", pod: "p"}: 11}, written)
}
