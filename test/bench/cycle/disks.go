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
	// unwritten is what a node's running pods have promised and not yet written.
	unwritten = constrainedPerNode * (podNeed - podWritten)
)

// freeBytes is the measured free space of a node's data pool.
func freeBytes(node int) int64 {
	switch {
	case node%10 == 0: // Full.
		return diskMargin + podNeed/2
	case node%10 == 1: // Full only to a scheduler that counts promises.
		return diskMargin + unwritten + podNeed/2
	case node%100 == 2: // So roomy that it would draw a whole group, if nothing kept replicas apart.
		return diskCapacity - constrainedPerNode*podWritten
	}
	return diskMargin + unwritten + podNeed*int64(1+node%7)
}

// newReport is what the node's agent would write, with the chart's two pools on a disk each.
func newReport(node int) *v1alpha1.NodeDisk {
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
			filesystem("8:17", v1alpha1.Space{CapacityBytes: diskCapacity, FreeBytes: freeBytes(node), MarginBytes: diskMargin},
				v1alpha1.Pool{Name: dataPool, Path: "/var/lib/kubestow/data"}),
		},
	}
	for slot := range constrainedPerNode {
		status.Pods = append(status.Pods, v1alpha1.PodUsage{UID: runningName(node, slot), Pool: dataPool, WrittenBytes: podWritten})
	}
	return &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: nodeName(node)}, Status: status}
}
