package measure

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// maxWriters is as many as a NodeDisk takes for one copy.
const maxWriters = 8

// WritersOf returns the UIDs of the pods that have a copy's staging claim.
func WritersOf(uid string, pods []Pod) []string {
	var writers []string
	for _, pod := range pods {
		if slices.Contains(pod.claims, datasetdir.StagingName(uid)) {
			writers = append(writers, string(pod.uid))
		}
	}
	slices.Sort(writers)
	return writers[:min(len(writers), maxWriters)]
}

// Copies is the keeper's latest look at the pool "data".
type Copies struct {
	PoolPath string
	Found    []copies.Copy
}

func copyOwner(uid string) owner { return owner{pool: v1alpha1.DataPool, dataset: uid} }

// copyTargets are the copies whose bytes so far are worth a walk.
func copyTargets(known *Copies) []target {
	if known == nil {
		return nil
	}
	var targets []target
	for _, c := range known.Found {
		if c.ReservedBytes > 0 {
			for _, dir := range c.MoverDirs() {
				targets = append(targets, target{copyOwner(c.UID), dir})
			}
		}
	}
	return targets
}

// describeCopies completes what the keeper saw before the report was measured.
func describeCopies(known *Copies, r Report, pods []Pod, mounted map[string]bool) *v1alpha1.NodeDatasets {
	if known == nil {
		return nil
	}
	described := &v1alpha1.NodeDatasets{PoolPath: known.PoolPath}
	for _, found := range known.Found {
		c := found.NodeCopy
		// A copy keeps its promise until a measurement includes all its bytes.
		if c.State == v1alpha1.NodeCopyPublished && c.ReservedBytes > 0 && VersionBefore(r.Status.After.Pods, found.WrittenBy) {
			c = v1alpha1.NodeCopy{UID: c.UID, State: v1alpha1.NodeCopyFilled, ReservedBytes: c.ReservedBytes}
		}
		if c.State == v1alpha1.NodeCopyPartial || c.State == v1alpha1.NodeCopyFilled {
			c.Bytes, c.Writers = found.KeptBytes+r.written[copyOwner(c.UID)], WritersOf(c.UID, pods)
		} else {
			c.ReservedBytes = 0
		}
		for volume := range mounted {
			c.InUse = c.InUse || datasetdir.IsReaderVolume(volume, c.UID)
		}
		described.Copies = append(described.Copies, c)
	}
	return described
}

// sameCopies ignores growth, which is weighed like any other written bytes.
func sameCopies(a, b *v1alpha1.NodeDatasets) bool {
	if a == nil || b == nil {
		return a == b
	}
	return slices.EqualFunc(a.Copies, b.Copies, func(a, b v1alpha1.NodeCopy) bool {
		a.Bytes = b.Bytes
		return equality.Semantic.DeepEqual(a, b)
	})
}
