package headroom

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

func listing(name string, bytes int64) []corev1.ContainerImage {
	return []corev1.ContainerImage{{Names: []string{"docker.io/library/" + name + "@sha256:" + name, "docker.io/library/" + name + ":latest"}, SizeBytes: bytes}}
}

func podOf(uid types.UID, images ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}}
	for _, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Image: image})
	}
	return pod
}

// The pod needs 30 in the pool data of a disk with 50 free. Another node has its image, which takes 25.
func TestFitWithImages(t *testing.T) {
	reporting := func(images v1alpha1.NodeImages) func(*Ledger) {
		return func(l *Ledger) {
			l.SetReport("n", reportOf(50, func(r *v1alpha1.NodeDiskStatus) {
				r.Filesystems[0].Pools[0].Cap = &v1alpha1.Space{CapacityBytes: 1}
				r.Filesystems = append(r.Filesystems, v1alpha1.Filesystem{Device: "b", Space: v1alpha1.Space{FreeBytes: 23}, Pools: []v1alpha1.Pool{{Name: "fast"}}})
				r.Images = images
			}), noon)
		}
	}
	for name, c := range map[string]struct {
		edit   func(*Ledger)
		images []string
		left   int64
	}{
		"yet to be pulled":       {left: -5},
		"by its digest":          {images: []string{"mirror.example/big:v1@sha256:big"}, left: -5},
		"twice in the pod":       {images: []string{"big", "docker.io/big:latest"}, left: -5},
		"of a size nobody knows": {images: []string{"big:v2"}, left: 20},
		"on the node already":    {edit: func(l *Ledger) { l.SetStock("n", listing("big", 25)) }, left: 20},
		"on no node any more":    {edit: func(l *Ledger) { l.ForgetNode("other") }, left: 20},
		"one node exaggerates":   {edit: func(l *Ledger) { l.SetStock("liar", listing("big", 1000)) }, left: -5},
		"unused ones make room":  {edit: reporting(v1alpha1.NodeImages{UnusedBytes: 5}), left: 20},
		"but not enough":         {edit: reporting(v1alpha1.NodeImages{UnusedBytes: 4}), left: -1},
		"with another pool":      {edit: reporting(v1alpha1.NodeImages{Device: "b"}), left: -2},
		"on a roomy disk":        {edit: reporting(v1alpha1.NodeImages{Filesystem: &v1alpha1.Space{FreeBytes: 35, MarginBytes: 10}}), left: 20},
		"on a full one":          {edit: reporting(v1alpha1.NodeImages{Filesystem: &v1alpha1.Space{FreeBytes: 32, MarginBytes: 10}}), left: -3},
	} {
		t.Run(name, func(t *testing.T) {
			l := ledgerWith(reportOf(50))
			l.SetStock("other", listing("big", 25))
			if c.edit != nil {
				c.edit(l)
			}
			if c.images == nil {
				c.images = []string{"big"}
			}
			got := l.Budget("n").FitWithImages(in("data", 30), nil, l.AppendImages(nil, &podOf("p", c.images...).Spec), Trust{})
			if got.LeftBytes != c.left || (got.Reason == NoRoom) != (c.left < 0) {
				t.Errorf("got %q with %d left, want %d left", got.Reason, got.LeftBytes, c.left)
			}
		})
	}
}

func TestAPullIsPromisedOnceAndUntilItIsDone(t *testing.T) {
	running := podOf("p", "big")
	running.Status.Phase = corev1.PodRunning
	for name, end := range map[string]func(*Ledger){
		"the node lists it": func(l *Ledger) { l.SetStock("n", listing("big", 25)) },
		"the pod runs":      func(l *Ledger) { l.SetPulls(running, "n") },
		"the pod is gone":   func(l *Ledger) { l.EndPod("p", v1alpha1.Watermark{}) },
		"its binding fails": func(l *Ledger) { l.Unreserve("p", nil) },
	} {
		l := ledgerWith(reportOf(50))
		l.SetStock("other", listing("big", 25))
		l.SetPulls(podOf("p", "big"), "n")
		l.SetPulls(podOf("q", "big"), "n")
		if v := l.Budget("n").FitWithImages(in("data", 25), nil, l.AppendImages(nil, &running.Spec), Trust{}); v.Reason != Fits || v.LeftBytes != 0 {
			t.Errorf("a third pod with that image: got %+v, want it to fit exactly", v)
		}
		l.EndPod("q", v1alpha1.Watermark{})
		if end(l); l.Budget("n").Tightest("node").PromisedBytes != 0 {
			t.Errorf("the promise stands after %s", name)
		}
	}
}

func TestImagesCostAPlacementNoAllocation(t *testing.T) {
	l, pod, need := ledgerWith(reportOf(50)), podOf("p", "big", "unknown"), in("data", 30)
	l.SetStock("n", listing("big", 25))
	var few [2]Image
	if n := testing.AllocsPerRun(10, func() {
		l.Budget("n").FitWithImages(need, nil, l.AppendImages(few[:0], &pod.Spec), Trust{})
		l.SetPulls(pod, "n")
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
