// Package scaleup decides which waiting pods a new node would help, and says so in
// terms that autoscalers understand.
//
// The Cluster Autoscaler and Karpenter simulate the stock filters, so a pod that only
// KubeStow refuses seems to them to fit. A placeholder is a pod that no scheduler binds.
// It asks for what the real pod does, and also rules out the nodes that refuse that.
package scaleup

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A Refusal says why a node did not take a pod.
type Refusal uint8

// The refusals. Only the last two can make a pod wait for KubeStow.
const (
	// Other may pass while a node is new, as a missing report or CSI driver does.
	Other Refusal = iota
	NoSlot
	NoRoom
)

// A Refuser is a node that did not take a pod, though an autoscaler may think that it would.
type Refuser struct {
	Node    *corev1.Node
	Refusal Refusal
	// Served is set if the node has taken another pod that had waited for it.
	Served bool
	// Free is what its pods have not requested. It is needed of the first MaxPods nodes with NoSlot or NoRoom.
	Free corev1.ResourceList
}

// A Sighting is what came of one attempt to place a pod.
type Sighting struct {
	Refusers []Refuser
	// FullDomains are the values of the label to spread by that have no slot left.
	FullDomains []string
}

// A Volume is one of a pod's claims. It has Volume if it is bound, and else may have Class.
type Volume struct {
	Claim  *corev1.PersistentVolumeClaim
	Volume *corev1.PersistentVolume
	Class  *storagev1.StorageClass
	// Pool is the one that Class provisions from, if any.
	Pool string
}

// A Wait is a pod that has no node.
type Wait struct {
	Pod     *corev1.Pod
	Volumes []Volume
	// Sighting is nil for a pod that ReadsDataset, whose controller knows better where it fits.
	Sighting *Sighting
	// History is that of the pod's last Answer.
	History History
}

// History is what must be remembered of a pod to bound its tries.
type History struct {
	wasted int
	last   *Request
}

// Cluster is what all Waits are judged by.
type Cluster struct {
	Now   time.Time
	Nodes []*corev1.Node
	// Reports are by node. Only their Filesystems, Problems and Datasets are read.
	Reports map[string]*v1alpha1.NodeDiskStatus
	// Datasets are by UID.
	Datasets map[string]*v1alpha1.Dataset
}

// An Answer says whether to ask for a node. One with no Reason has nothing to say.
type Answer struct {
	Reason  Reason
	Message string
	// Request is set if Reason is Requested.
	Request *Request
	History History
}

// Reason is that of the pod's condition.
type Reason string

// The reasons.
const (
	Requested Reason = "Requested"
	// NotNeeded is for a pod that the autoscalers will find no room for by themselves.
	NotNeeded   Reason = "NotNeeded"
	Queued      Reason = "Queued"
	Pinned      Reason = "Pinned"
	TooLarge    Reason = "TooLarge"
	NoSpareCopy Reason = "NoSpareCopy"
	Unsupported Reason = "Unsupported"
	GaveUp      Reason = "GaveUp"
	// Failed is for a placeholder that could not be made.
	Failed Reason = "Failed"
)

// Hopeless reports whether the answer stands whatever becomes of other pods.
func (a Answer) Hopeless() bool {
	return a.Reason == Pinned || a.Reason == TooLarge || a.Reason == Unsupported || a.Reason == GaveUp
}

// Condition returns the pod's v1alpha1.PodNodeRequested, or nil.
func Condition(pod *corev1.Pod) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == v1alpha1.PodNodeRequested {
			return c
		}
	}
	return nil
}
