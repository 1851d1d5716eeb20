package scaleup

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// The Cluster Autoscaler gives a new node the labels of an old one, and so believes that it comes
// with that one's copies. It would add node after node for a pod that waits for a Dataset. So such a
// pod is hidden from it by this annotation, and gets a placeholder if a copy would follow it.
const (
	DelayKey = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
	// Delay is ten years, and odd enough to be known as ours.
	Delay = "87600h0m7s"
)

// ReadsDataset reports whether one of a pod's volumes leads to a Dataset's ready copies.
func ReadsDataset(volumes []Volume) bool { return len(datasetsOf(volumes)) > 0 }

// datasetsOf returns the UIDs of the Datasets that have the copies.
func datasetsOf(volumes []Volume) (uids []string) {
	for _, v := range volumes {
		if uid := datasetOf(v.Volume); uid != "" && !slices.Contains(uids, uid) {
			uids = append(uids, uid)
		}
	}
	return uids
}

func datasetOf(pv *corev1.PersistentVolume) string {
	if pv == nil {
		return ""
	}
	if owner, _, shared := datasetdir.ParseSharedVolume(pv.Name); shared {
		return owner
	}
	if uid, ok := strings.CutPrefix(pv.Name, datasetdir.ReaderVolume("")); ok && datasetdir.IsUID(uid) {
		return uid
	}
	return ""
}

// fitsNoHolder reports whether a Dataset's controller has found no node that may have a copy and that the pod fits.
func (p *planner) fitsNoHolder(pod *corev1.Pod, datasets []string) bool {
	return slices.ContainsFunc(datasets, func(uid string) bool {
		ds := p.Datasets[uid]
		return ds != nil && slices.ContainsFunc(ds.Status.WaitingPods, func(w v1alpha1.WaitingPod) bool {
			return w.UID == pod.UID && w.Reason == v1alpha1.WaitingForNode
		})
	})
}

// refusedByAll is the Sighting of such a pod. A node that has been given a copy is no longer new.
func (p *planner) refusedByAll(datasets []string) *Sighting {
	s := &Sighting{}
	for _, node := range p.Nodes {
		n := Refuser{Node: node}
		if slices.ContainsFunc(datasets, func(uid string) bool { return node.Labels[datasetdir.NodeKey(uid)] != "" }) {
			n.Refusal, n.Served = NoRoom, true
		}
		s.Refusers = append(s.Refusers, n)
	}
	return s
}

// promiseCopies counts a copy of each Dataset for one more node, if all may have one.
func (p *planner) promiseCopies(datasets []string) *Answer {
	for _, uid := range datasets {
		ds := p.Datasets[uid]
		if ds == nil || ds.DeletionTimestamp != nil {
			return no(NoSpareCopy, "a Dataset that the pod reads is being deleted")
		}
		if ds.Spec.Replicas != nil && p.busyCopies(uid)+p.promised[uid] >= int(*cmp.Or(ds.Spec.MaxReplicas, ds.Spec.Replicas)) {
			return no(NoSpareCopy, "a Dataset that the pod reads may have no more copies: raise its maxReplicas")
		}
	}
	for _, uid := range datasets {
		p.promised[uid]++
	}
	return nil
}

// busyCopies counts those that are in use or under way. Any other can be moved to a new node.
func (p *planner) busyCopies(uid string) (count int) {
	key := datasetdir.NodeKey(uid)
	for _, node := range p.Nodes {
		state, report := datasetdir.State(node.Labels[key]), p.Reports[node.Name]
		used := state == datasetdir.Ready && report != nil && report.Datasets != nil &&
			slices.ContainsFunc(report.Datasets.Copies, func(c v1alpha1.NodeCopy) bool { return c.UID == uid && c.InUse })
		if !node.Spec.Unschedulable && (used || state == datasetdir.Copying) {
			count++
		}
	}
	return count
}
