package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	fencedDriver, plainDriver = "fenced.example.com", "plain.example.com"
	// Both classes promise the fenced driver. The second binds a claim as its first pod is scheduled.
	promptClass, waitingClass = "prompt", "waiting"
	// exportClass waits too. In one class with the export, any claim could get that, and so is its rival.
	exportClass = "waiting-export"

	// Kubernetes' defaults.
	forceDetachAfter = 6 * time.Minute
	verifyPeriod     = time.Minute
)

// A disk is storage as it really is, under whatever names Kubernetes has for it.
type disk struct {
	name string
	// A fenced one takes writes only from the nodes that it is published to. Any other takes them from whoever has mounted it.
	fenced    bool
	published []string
}

// A volume is one name for a disk. It has no PersistentVolume if it is inline.
type volume struct {
	*disk
	pv *corev1.PersistentVolume
}

func (v volume) attaches() bool { return v.pv != nil && v.pv.Spec.CSI != nil }

func (v volume) uniqueName() corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + v.pv.Spec.CSI.Driver + "^" + v.pv.Spec.CSI.VolumeHandle)
}

func (w *world) volumesOf(pod *corev1.Pod) (volumes []volume) {
	for i := range pod.Spec.Volumes {
		if source := &pod.Spec.Volumes[i]; source.NFS != nil {
			volumes = append(volumes, volume{disk: w.disks[source.NFS.Path[1:]]})
		} else if claim := find[*corev1.PersistentVolumeClaim](w.store, pod.Namespace, source.PersistentVolumeClaim.ClaimName); claim.Spec.VolumeName != "" {
			volumes = append(volumes, w.volume(claim.Spec.VolumeName))
		}
	}
	return volumes
}

func (w *world) volume(name string) volume {
	pv := find[*corev1.PersistentVolume](w.store, "", name)
	if pv.Spec.NFS != nil {
		return volume{w.disks[pv.Spec.NFS.Path[1:]], pv}
	}
	return volume{w.disks[pv.Spec.CSI.VolumeHandle], pv}
}

// bindClaims binds those that wait for their first pod, and reports whether all are bound.
func (w *world) bindClaims(pod *corev1.Pod) bool {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			if claim := find[*corev1.PersistentVolumeClaim](w.store, pod.Namespace, source.ClaimName); claim.Spec.VolumeName == "" && slices.Contains([]string{waitingClass, exportClass}, *claim.Spec.StorageClassName) {
				w.bind(claim)
			}
		}
	}
	return len(w.volumesOf(pod)) == len(pod.Spec.Volumes)
}

// bind gives a claim the volume of its name.
func (w *world) bind(claim *corev1.PersistentVolumeClaim) {
	edit(w.store, w.volume(claim.Name).pv, func(pv *corev1.PersistentVolume) {
		pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	})
	edit(w.store, claim, func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeName, claim.Status.Phase = claim.Name, corev1.ClaimBound
	})
}

func (w *world) attachment(v volume, node string) *storagev1.VolumeAttachment {
	return find[*storagev1.VolumeAttachment](w.store, "", v.pv.Name+"-on-"+node)
}

func (w *world) isAttached(v volume, node string) bool {
	va := w.attachment(v, node)
	return va != nil && va.Status.Attached && va.DeletionTimestamp == nil
}

// An attacher is the attach/detach controller, and the drivers' external attachers.
type attacher struct {
	*world
	// believed is what the controller takes to be attached. It does not watch the attachments.
	believed []*belief
	// busy are the attachments that a driver is at work on.
	busy map[string]bool
}

type belief struct {
	volume
	node string
	// mounted is from the Node's status, and outlives the Node.
	mounted, detaching bool
	// unwantedSince is zero while a pod wants it.
	unwantedSince time.Duration
}

func newAttacher(w *world) *attacher {
	a := &attacher{world: w, busy: map[string]bool{}}
	w.onChange("attach/detach", a.reconcile)
	w.every(10*time.Second, w.controller("attach/detach", a.reconcile))
	w.every(verifyPeriod, w.controller("attach/detach", func() {
		a.believed = slices.DeleteFunc(a.believed, func(b *belief) bool { return a.attachment(b.volume, b.node) == nil })
		a.reconcile()
	}))
	w.onChange("driver", a.drive)
	return a
}

func (a *attacher) reconcile() {
	var wanted []belief
	for pod := range all[*corev1.Pod](a.store) {
		if pod.Spec.NodeName == "" || ended(pod) {
			continue
		}
		for _, v := range a.volumesOf(pod) {
			if v.attaches() {
				wanted = append(wanted, belief{volume: v, node: pod.Spec.NodeName})
			}
		}
	}
	a.believed = slices.DeleteFunc(a.believed, func(b *belief) bool {
		node := find[*corev1.Node](a.store, "", b.node)
		if node != nil {
			b.mounted = slices.Contains(node.Status.VolumesInUse, b.uniqueName())
		}
		if !b.detaching && slices.ContainsFunc(wanted, func(w belief) bool { return w.disk == b.disk && w.node == b.node }) {
			b.unwantedSince = 0
			return false
		}
		if b.unwantedSince == 0 {
			b.unwantedSince = a.now()
		}
		forced := outOfService(node) || readiness(node) != corev1.ConditionTrue && a.now()-b.unwantedSince > forceDetachAfter
		if b.detaching = b.detaching || !b.mounted || forced; !b.detaching {
			return false
		}
		va := a.attachment(b.volume, b.node)
		if va != nil {
			a.remove(va, nil)
		}
		return va == nil
	})
	for _, w := range wanted {
		exclusive := !slices.Contains(w.pv.Spec.AccessModes, corev1.ReadWriteMany)
		if slices.ContainsFunc(a.believed, func(b *belief) bool { return b.disk == w.disk && (exclusive || b.node == w.node) }) {
			continue
		}
		a.believed = append(a.believed, &w)
		check(a.create(&storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: w.pv.Name + "-on-" + w.node, Finalizers: []string{"external-attacher/driver"}},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: w.pv.Spec.CSI.Driver, NodeName: w.node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &w.pv.Name},
			},
		}))
	}
}

func (a *attacher) drive() {
	for va := range all[*storagev1.VolumeAttachment](a.store) {
		detach := va.DeletionTimestamp != nil
		if a.busy[va.Name] || va.Status.Attached && !detach {
			continue
		}
		a.busy[va.Name] = true
		a.after(a.seconds(0.05, 0.5), func() {
			delete(a.busy, va.Name)
			v, node := a.volume(*va.Spec.Source.PersistentVolumeName), va.Spec.NodeName
			if v.published = slices.DeleteFunc(v.published, func(n string) bool { return n == node }); !detach {
				v.published = append(v.published, node)
				a.checkWriters()
			}
			a.controller("driver", func() {
				edit(a.store, va, func(va *storagev1.VolumeAttachment) {
					if va.Status.Attached = !detach; detach {
						va.Finalizers = nil
					}
				})
			})()
		})
	}
}
