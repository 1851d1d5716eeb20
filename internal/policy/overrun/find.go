// Package overrun decides what happens to a pod that writes more than it promised:
// nothing while its disk has room, a warning as the disk nears its margin, and
// eviction once the margin or what others were promised is at stake.
//
// It does no I/O and reads no clock. Whatever was not measured counts as not written.
package overrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// minSlack is for logs, directories and part-filled blocks, which nobody thinks of in a small promise.
const minSlack = 16 << 20

// near reports whether less than a tenth of the capacity is left above the margin.
func near(s v1alpha1.Space) bool { return s.FreeBytes-s.CapacityBytes/10 < s.MarginBytes }

// WorthALook tells from a report alone whether its node can have an overrun that matters.
func WorthALook(report *v1alpha1.NodeDiskStatus) bool {
	return len(report.Pods)+len(report.Volumes) > 0 && slices.ContainsFunc(report.Filesystems, func(fs v1alpha1.Filesystem) bool {
		return near(fs.Space) || slices.ContainsFunc(fs.Pools, func(p v1alpha1.Pool) bool { return p.Cap != nil && near(*p.Cap) })
	})
}

// PoolOf returns the pool whose volumes are of that class, or "".
func PoolOf(report *v1alpha1.NodeDiskStatus, class string) string {
	for _, fs := range report.Filesystems {
		for _, pool := range fs.Pools {
			if slices.Contains(pool.StorageClasses, class) {
				return pool.Name
			}
		}
	}
	return ""
}

// An Overrun is one pod's, in one pool.
type Overrun struct {
	Pod  *corev1.Pod
	Pool string
	// ownBytes is what the pod promised, and claimBytes the size of the claims that it alone writes.
	ownBytes, claimBytes int64
	// excess is what it has written past both.
	excess int64
	// ephemeral is the part of what it has written that goes away with it.
	ephemeral int64
	// annotated is whether kubestow.io/disk names the pool.
	annotated bool
}

func (o *Overrun) slack() int64 { return max(minSlack, (o.ownBytes+o.claimBytes)/10) }

// frees reports whether the pod's end would take the excess off the disk.
func (o *Overrun) frees() bool { return o.ephemeral-o.ownBytes > o.slack() }

// overruns takes the pod's word as it is written, even past a limit that its Profile has had since.
func (n *Node) overruns(pod *corev1.Pod) []*Overrun {
	annotated, err := podintent.ParseDisk(&pod.ObjectMeta)
	if err != nil || fencing.HasEnded(pod) || fencing.IsMover(pod) {
		return nil
	}
	var all []*Overrun
	in := func(pool string) *Overrun {
		i := slices.IndexFunc(all, func(o *Overrun) bool { return o.Pool == pool })
		if i < 0 {
			i, all = len(all), append(all, &Overrun{Pod: pod, Pool: pool})
		}
		return all[i]
	}
	need, _ := headroom.Need(pod)
	for _, own := range need {
		o := in(own.Pool)
		o.ownBytes, o.excess = own.Bytes, -own.Bytes
		o.annotated = slices.ContainsFunc(annotated, func(a podintent.PoolBytes) bool { return a.Pool == own.Pool && a.Bytes > 0 })
		switch used := n.usageOf(pod, own.Pool); {
		case !o.annotated: // An ephemeral-storage request is kubelet's to enforce.
		case own.Pool == v1alpha1.NodePool:
			o.ephemeral = bounded(used.WrittenBytes)
			o.excess += o.ephemeral
		default:
			o.excess += bounded(used.GrownBytes)
		}
	}
	for _, name := range claims.OfPod(pod) {
		claim, volume := n.claimOf(pod, name)
		if pool := PoolOf(&n.Disk.Status, claim.Class); pool != "" && volume.Writer == string(pod.UID) {
			o := in(pool)
			o.claimBytes = bounded(o.claimBytes + claim.Bytes)
			// What was past the claim's size before the pod came is not the pod's doing.
			o.excess += min(bounded(volume.GrownBytes), bounded(volume.WrittenBytes)-claim.Bytes)
			o.excess = min(o.excess, podintent.MaxBytes)
		}
	}
	return slices.DeleteFunc(all, func(o *Overrun) bool { return o.excess <= o.slack() })
}

func (n *Node) usageOf(pod *corev1.Pod, pool string) v1alpha1.PodUsage {
	for _, used := range n.Disk.Status.Pods {
		if used.UID == string(pod.UID) && used.Pool == pool {
			return used
		}
	}
	return v1alpha1.PodUsage{}
}

// claimOf returns nothing for a claim that the report does not have.
func (n *Node) claimOf(pod *corev1.Pod, name string) (headroom.Claim, v1alpha1.VolumeUsage) {
	for i := range n.Claims {
		if stored := &n.Claims[i]; stored.Namespace == pod.Namespace && stored.Name == name {
			for _, volume := range n.Disk.Status.Volumes {
				if volume.Name == stored.Spec.VolumeName {
					claim := headroom.ClaimOf(stored)
					claim.Bytes = bounded(max(claim.Bytes, podintent.QuantityBytes(*stored.Status.Capacity.Storage())))
					return claim, volume
				}
			}
		}
	}
	return headroom.Claim{}, v1alpha1.VolumeUsage{}
}

func bounded(bytes int64) int64 { return max(0, min(bytes, podintent.MaxBytes)) }
