package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ConditionPeersUnreachable is present while a Dataset's movers cannot reach each other, and so each read the origin.
const ConditionPeersUnreachable = "PeersUnreachable"

// DatasetStatus is what was last observed.
type DatasetStatus struct {
	ReconcileStatus `json:",inline"`

	// Replicas is how many copies are wanted, those that waiting pods have brought included.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the copies that consumers can use, on nodes that are ready and not cordoned.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Size is the room reserved for each copy: that of the spec, or else what the source says.
	// +optional
	Size resource.Quantity `json:"size,omitzero"`

	// Copies lists at most 100, those that are not ready first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Copies []DatasetCopy `json:"copies,omitempty"`

	// WaitingPods lists at most 100 of the pods that name the claim and fit no node that has a copy, the oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	WaitingPods []WaitingPod `json:"waitingPods,omitempty"`

	// Progress is for people: what the unfinished copies have written.
	// +optional
	Progress string `json:"progress,omitempty"`

	// Attempts counts those that have begun. Copies that start together are one.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`

	// NextRetryTime is present during a backoff.
	// +optional
	NextRetryTime *metav1.Time `json:"nextRetryTime,omitempty"`

	// ContentDigest is that of every copy. The first ready one sets it.
	// +optional
	ContentDigest string `json:"contentDigest,omitempty"`

	// Revision is the commit or digest that an hf or oci URL was resolved to, and that every copy gets.
	// +optional
	Revision string `json:"revision,omitempty"`
}

// The states of a DatasetCopy.
const (
	CopyCopying     = "Copying"
	CopyReady       = "Ready"
	CopyCordoned    = "Cordoned"
	CopyDamaged     = "Damaged"
	CopyUnreachable = "Unreachable"
	CopyRemoving    = "Removing"
)

// DatasetCopy is the copy on one node.
type DatasetCopy struct {
	// Node is the name of the node that has it.
	Node string `json:"node"`

	// State is Copying, Ready, Cordoned, Damaged, Unreachable or Removing.
	State string `json:"state"`

	// Bytes is what has been written.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// Progress is for people: how far a copy is that is being made or repaired, such as 42%.
	// +optional
	Progress string `json:"progress,omitempty"`

	// From says where the bytes of such a copy come from.
	// +optional
	From CopySources `json:"from,omitzero"`

	// Message says what is wrong with a damaged copy.
	// +optional
	Message string `json:"message,omitempty"`
}

// CopySources counts the bytes that a copy's mover has got, by where they came from.
type CopySources struct {
	// OriginBytes came from the source's URL.
	// +optional
	OriginBytes int64 `json:"originBytes,omitempty"`

	// PeerBytes came from copies on other nodes.
	// +optional
	PeerBytes int64 `json:"peerBytes,omitempty"`

	// LocalBytes were on the node already.
	// +optional
	LocalBytes int64 `json:"localBytes,omitempty"`
}

// The reasons of a WaitingPod.
const (
	// WaitingForCopy is for a pod that fits a node where a copy is being made, or is about to be.
	WaitingForCopy = "Copying"
	// WaitingForReplicas is for a pod that fits a node without a copy, while replicas or maxReplicas allow no more.
	WaitingForReplicas = "ReplicaLimitReached"
	// WaitingForNode is for a pod that fits no node that may have a copy.
	WaitingForNode = "NoNodeFits"
)

// WaitingPod says why a pod that names a Dataset's claim has no node.
type WaitingPod struct {
	// UID is the pod's.
	UID types.UID `json:"uid"`

	// Name is left out for a pod of another namespace.
	// +optional
	Name string `json:"name,omitempty"`

	// Reason is Copying, ReplicaLimitReached or NoNodeFits.
	Reason string `json:"reason"`

	// Message gives the cause, and the fix if one is needed.
	Message string `json:"message"`
}
