package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// These are the manual's promises. They are not taken from the code, which could then move them.
const (
	// failoverAfter is the default of that field.
	failoverAfter = 10 * time.Second
	// lastLook is the most time between a manager's last look at a node and its sending a deletion.
	lastLook = 5 * time.Second
)

// checkWriters follows each step that can give a disk another writer.
func (w *world) checkWriters() {
	type writer struct {
		pod *corev1.Pod
		on  *machine
	}
	writers := map[*disk]writer{}
	for _, m := range w.machines {
		for _, c := range m.containers {
			for _, v := range w.volumesOf(c.pod) {
				if !m.writes(c, v) {
					continue
				}
				// A fenced disk is only promised to have one node. Its pods do not wait for each other.
				if other, taken := writers[v.disk]; taken && (!v.fenced || other.on != m) {
					w.fail("two writers: disk %s has %s on %s and %s on %s", v.name, podName(other.pod), other.on.name, podName(c.pod), m.name)
				}
				writers[v.disk] = writer{c.pod, m}
			}
		}
	}
}

func (m *machine) writes(c *container, v volume) bool {
	return c.running && m.noStorage == 0 && (!v.fenced || slices.Contains(v.published, m.name))
}

// checkEviction follows Kubernetes' eviction of a pod from an unreachable node.
func (w *world) checkEviction(pod *corev1.Pod) {
	// A claim that was not bound may show its storage at a time when no manager can add the hold.
	if l := w.workloadOf(pod); !l.safe && !l.promised {
		w.fail("no hold: Kubernetes evicted %s, whose storage is not all fenced", podName(pod))
	}
}

// signs are when the API server last heard from a machine.
type signs struct {
	lastKubelet, lastSign time.Duration
	// lostUntil is the end of its last loss.
	lostUntil time.Duration
}

func (m *machine) noteSign(ofKubelet bool) {
	if m.isLost() {
		m.lostUntil = m.now()
	}
	if m.lastSign = m.now(); ofKubelet {
		m.lastKubelet = m.now()
	}
}

// isLost reports whether a manager that knew all that the API server does could give the node up.
func (m *machine) isLost() bool {
	silent := m.now() - m.lastSign
	if readiness(m.node()) == corev1.ConditionUnknown {
		return true
	}
	return silent >= failoverAfter && m.now()-m.lastKubelet > failoverAfter+time.Second
}

// checkManager judges each change that a manager makes.
func (w *world) checkManager(c change) {
	deleted := c.before != nil && c.before.GetDeletionTimestamp() == nil && (c.after == nil || c.after.GetDeletionTimestamp() != nil)
	switch before := c.before.(type) {
	case *corev1.Pod:
		// Taking the last finalizer off a pod removes it too.
		if forced := c.after == nil && len(before.Finalizers) == 0; !deleted && !forced || before.Spec.NodeName == "" {
			return
		}
		if w.failovers++; !w.workloadOf(before).safe {
			w.fail("unsafe failover: a manager deleted %s, whose storage is not all fenced", podName(before))
		}
		w.checkLoss("pod "+podName(before), w.machine(before.Spec.NodeName))
	case *storagev1.VolumeAttachment:
		if !deleted {
			return
		}
		v, m := w.volume(*before.Spec.Source.PersistentVolumeName), w.machine(before.Spec.NodeName)
		if !v.fenced {
			w.fail("unsafe failover: a manager deleted the attachment %s, which is not fenced", before.Name)
		}
		for _, pod := range m.pods() {
			// One that came after the manager's last look gets the volume attached again.
			isOld := pod.CreationTimestamp.Sub(w.began) < m.lostSince()
			if isOld && !ended(pod) && pod.DeletionTimestamp == nil && slices.ContainsFunc(w.volumesOf(pod), func(used volume) bool { return used.disk == v.disk }) {
				w.fail("unsafe failover: a manager deleted the attachment %s from under %s", before.Name, podName(pod))
			}
		}
		w.checkLoss("attachment "+before.Name, m)
	}
}

func (m *machine) lostSince() time.Duration { return m.serving.sent - lastLook - 2*slowest }

func (w *world) checkLoss(what string, m *machine) {
	switch {
	case w.mustNotMove != "":
		w.fail("false failover: a manager deleted %s, though %s", what, w.mustNotMove)
	case !m.isLost() && (m.lostUntil == 0 || m.lostUntil < w.serving.sent-lastLook):
		w.fail("false failover: a manager deleted %s, though node %s was not lost", what, m.name)
	}
}

// runs reports whether a workload has a pod that is there to stay, and writes all its volumes from a node that reports.
func (w *world) runs(l *workload) bool {
	for _, pod := range w.podsOf(l) {
		if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
			continue
		}
		m := w.machine(pod.Spec.NodeName)
		at := slices.IndexFunc(m.containers, func(c *container) bool { return c.pod.UID == pod.UID })
		if at >= 0 && m.reports() && m.node() != nil && !slices.ContainsFunc(w.volumesOf(pod), func(v volume) bool { return !m.writes(m.containers[at], v) }) {
			return true
		}
	}
	return false
}

// safeDown names a Safe workload that does not run, or is empty.
func (w *world) safeDown() string {
	for _, l := range w.workloads {
		if l.safe && !w.runs(l) {
			return "the Safe workload " + l.name + " does not run"
		}
	}
	return ""
}

// anyDown is as safeDown, for all. Of those that want one disk, any one will do.
func (w *world) anyDown() string {
	for _, l := range w.workloads {
		if !w.runs(l) && !slices.ContainsFunc(w.workloads, func(rival *workload) bool { return l.group != "" && rival.group == l.group && w.runs(rival) }) {
			return "the workload " + l.name + " does not run"
		}
	}
	return ""
}

// leftOver names what a cluster at rest should not have, or is empty.
func (w *world) leftOver() string {
	for pod := range all[*corev1.Pod](w.store) {
		if pod.DeletionTimestamp != nil {
			return "pod " + podName(pod) + " is still being deleted"
		}
	}
	for node := range all[*corev1.Node](w.store) {
		if len(node.Spec.Taints) > 0 {
			return fmt.Sprintf("node %s still has the taint %s", node.Name, node.Spec.Taints[0].Key)
		}
	}
	for va := range all[*storagev1.VolumeAttachment](w.store) {
		if _, marked := va.Annotations[failoverapi.AnnotationRelease]; marked {
			return "attachment " + va.Name + " is still marked"
		}
	}
	return w.anyDown()
}

// expect runs until nothing is wrong, and fails if that takes longer than the limit.
func (w *world) expect(limit time.Duration, after string, wrong func() string) {
	if !w.runUntil(limit, func() bool { return wrong() == "" }) {
		w.fail("stuck: %s after %s, %s", limit, after, wrong())
	}
}
