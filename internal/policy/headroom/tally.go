package headroom

import (
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A Cluster is a listing of the objects that budgets depend on.
type Cluster struct {
	NodeDisks  []v1alpha1.NodeDisk
	Profiles   []v1alpha1.Profile
	Nodes      []corev1.Node
	Namespaces []corev1.Namespace
	Pods       []corev1.Pod
	Claims     []corev1.PersistentVolumeClaim
	Volumes    []corev1.PersistentVolume
}

// Policy takes a scheduler for ours if it has the default name, or a Profile routes to it.
func (c Cluster) Policy() Policy {
	profiles := map[string]*v1alpha1.Profile{}
	ours := map[string]bool{v1alpha1.DefaultSchedulerName: true}
	for i := range c.Profiles {
		p := &c.Profiles[i]
		profiles[p.Name] = p
		if name := p.Spec.Scheduling.SchedulerName; name != "" && name != corev1.DefaultSchedulerName {
			ours[name] = true
		}
	}
	profileOf := map[string]string{}
	for _, ns := range c.Namespaces {
		profileOf[ns.Name] = ns.Labels[v1alpha1.LabelProfile]
	}
	return Policy{
		ProfileOf: func(ns string) string { return profileOf[ns] },
		Profile:   func(name string) *v1alpha1.Profile { return profiles[name] },
		Ours:      func(name string) bool { return ours[name] },
	}
}

// Tally builds a ledger from one listing. It lacks what only a running scheduler
// knows: reservations, images that are being pulled, and pods that ended since
// their node's last report.
func Tally(c Cluster) *Ledger {
	nodes := map[string]string{}
	for _, n := range c.Nodes {
		nodes[n.Labels[corev1.LabelHostname]] = n.Name
	}
	for _, n := range c.Nodes {
		nodes[n.Name] = n.Name
	}
	l, policy := NewLedger(nil), c.Policy()
	for i := range c.Pods {
		pod := &c.Pods[i]
		if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			l.SetPod(pod.UID, pod.Spec.NodeName, policy.Promise(pod))
		}
	}
	for i := range c.Claims {
		l.SetClaim(ClaimOf(&c.Claims[i]))
	}
	for i := range c.Volumes {
		l.SetVolume(VolumeOf(&c.Volumes[i], func(name string) string { return nodes[name] }))
	}
	for i := range c.NodeDisks {
		disk := &c.NodeDisks[i]
		l.SetReport(disk.Name, &disk.Status, disk.Status.MeasuredAt.Time)
	}
	return l
}
