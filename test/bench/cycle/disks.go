package cycle

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	gib = int64(1) << 30

	dataPool     = "data"
	diskCapacity = 2048 * gib
	diskMargin   = diskCapacity / 20
	// podNeed is what each constrained pod promises, and podWritten what each
	// running one has written of that.
	podNeed    = 50 * gib
	podWritten = 20 * gib
)

// written is what a node's running pods have written to its data pool, and
// unwritten what they have promised beyond that.
func (s Shape) written(node int) (written, unwritten int64) {
	for slot := range s.RunningPerNode {
		if s.constrained(node, slot) {
			written, unwritten = written+podWritten, unwritten+podNeed-podWritten
		}
	}
	return written, unwritten
}

// freeBytes is the measured free space of a node's data pool.
func (s Shape) freeBytes(node int) int64 {
	written, unwritten := s.written(node)
	switch {
	case node%10 == 0: // Full.
		return diskMargin + podNeed/2
	case node%10 == 1: // Full only to a scheduler that counts promises.
		return diskMargin + unwritten + podNeed/2
	case node%100 == 2: // So roomy that it would draw a whole group, if nothing kept replicas apart.
		return diskCapacity - written
	}
	room := podNeed * int64(1+node%7)
	if s.Roomy {
		room *= 4
	}
	return diskMargin + unwritten + room
}

// newReport is what the node's agent would write, with the chart's two pools on a disk each.
// uidOf gives a running pod's UID by its name.
func (s Shape) newReport(node int, uidOf func(string) string) *v1alpha1.NodeDisk {
	filesystem := func(device string, space v1alpha1.Space, pool v1alpha1.Pool) v1alpha1.Filesystem {
		return v1alpha1.Filesystem{
			Device: device, Space: space, Pools: []v1alpha1.Pool{pool},
			Inodes: &v1alpha1.Inodes{Total: 10_000_000, Free: 9_000_000, Margin: 1_000_000},
		}
	}
	status := v1alpha1.NodeDiskStatus{
		Sequence: 1,
		After:    v1alpha1.Watermark{Survey: surveyVersion},
		Filesystems: []v1alpha1.Filesystem{
			filesystem("8:1", v1alpha1.Space{CapacityBytes: 200 * gib, FreeBytes: 150 * gib, MarginBytes: 40 * gib},
				v1alpha1.Pool{Name: v1alpha1.NodePool, Path: "/var/lib/kubelet"}),
			filesystem("8:17", v1alpha1.Space{CapacityBytes: diskCapacity, FreeBytes: s.freeBytes(node), MarginBytes: diskMargin},
				v1alpha1.Pool{Name: dataPool, Path: "/var/lib/kubestow/data"}),
		},
	}
	for slot := range s.RunningPerNode {
		uid := uidOf(runningName(node, slot))
		status.Pods = append(status.Pods, v1alpha1.PodUsage{UID: uid, Pool: v1alpha1.NodePool, WrittenBytes: gib})
		if s.constrained(node, slot) {
			status.Pods = append(status.Pods, v1alpha1.PodUsage{UID: uid, Pool: dataPool, WrittenBytes: podWritten})
		}
	}
	return &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: nodeName(node)}, Status: status}
}
