package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DataPool is the pool that holds the copies of Datasets.
const DataPool = "data"

// NodeDisk is one agent's latest measurement of its node's disks. It has the
// node's name and is owned by the Node. Only that node's agent writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=kubestow
// +kubebuilder:printcolumn:name="Pools",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=`.status.sequence`,priority=1
// +kubebuilder:printcolumn:name="Measured",type=date,JSONPath=`.status.measuredAt`
type NodeDisk struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status NodeDiskStatus `json:"status,omitzero"`
}

// NodeDiskList is a list of NodeDisks.
//
// +kubebuilder:object:root=true
type NodeDiskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeDisk `json:"items"`
}

// NodeDiskStatus is one report. Bytes written by pods and volumes are measured
// no later than free space, so the free space already lacks them.
type NodeDiskStatus struct {
	// Sequence grows with every report, heartbeats included.
	// +kubebuilder:validation:Minimum=0
	Sequence int64 `json:"sequence"`

	// MeasuredAt is the node's own clock, for people. No decision reads it.
	// +optional
	MeasuredAt metav1.Time `json:"measuredAt,omitzero"`

	// Summary gives the free space of each pool, for people.
	// +optional
	Summary string `json:"summary,omitempty"`

	// After dates the measurement without a clock.
	// +optional
	After Watermark `json:"after,omitzero"`

	// Filesystems are those that contain at least one pool.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Filesystems []Filesystem `json:"filesystems,omitempty"`

	// Pods gives the bytes written so far by pods that have a disk need, one
	// entry for each pod and pool. What is not listed counts as nothing written.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	Pods []PodUsage `json:"pods,omitempty"`

	// Volumes gives the bytes written so far to persistent volumes in pools.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	Volumes []VolumeUsage `json:"volumes,omitempty"`

	// Problems lists the pools that could not be measured. They take no pods.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Problems []PoolProblem `json:"problems,omitempty"`

	// Datasets lists the node's copies. While it is absent, nothing is known of them.
	// +optional
	Datasets *NodeDatasets `json:"datasets,omitempty"`

	// Images is about the node's container images.
	// +optional
	Images NodeImages `json:"images,omitzero"`
}

// NodeImages says where container images are. With no Device and no Filesystem, that is with the pool "node".
type NodeImages struct {
	// Device is set if they share the filesystem of other pools.
	// +optional
	Device string `json:"device,omitempty"`

	// Filesystem is set if they are on one that has no pool.
	// +optional
	Filesystem *Space `json:"filesystem,omitempty"`

	// UnusedBytes is the size of those that no pod uses, which kubelet deletes when it needs the room.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UnusedBytes int64 `json:"unusedBytes,omitempty"`
}

// NodeDatasets is all that a node holds of Datasets.
type NodeDatasets struct {
	// PoolPath is where the pool "data" is on the node.
	PoolPath string `json:"poolPath"`

	// Copies are sorted by UID.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Copies []NodeCopy `json:"copies,omitempty"`
}

// NodeCopyState is how far a copy has got on its node's disk.
// +kubebuilder:validation:Enum=Partial;Filled;Published;Damaged;Removing
type NodeCopyState string

// The states of a copy on disk.
const (
	// NodeCopyPartial is one that a mover may write.
	NodeCopyPartial NodeCopyState = "Partial"
	// NodeCopyFilled needs no mover, as the agent is reading it: to publish it, or to see what a repair must fetch.
	NodeCopyFilled NodeCopyState = "Filled"
	// NodeCopyPublished is whole, flushed, and out of every mover's reach.
	NodeCopyPublished NodeCopyState = "Published"
	// NodeCopyDamaged must not be offered. It can be repaired if it has Damage, and else only removed.
	NodeCopyDamaged NodeCopyState = "Damaged"
	// NodeCopyRemoving is being deleted.
	NodeCopyRemoving NodeCopyState = "Removing"
)

// NodeCopy is one Dataset's copy on a node.
type NodeCopy struct {
	// UID is the Dataset's.
	UID string `json:"uid"`

	// State is Partial, Filled, Published, Damaged or Removing.
	State NodeCopyState `json:"state"`

	// Bytes is the length of a published copy's files, or the space that a partial one takes so far.
	// A copy that is being repaired also counts the files that it keeps.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Bytes int64 `json:"bytes,omitempty"`

	// SharedBytes is the part of Bytes that takes no room, as its files are stored once for several copies.
	// +optional
	// +kubebuilder:validation:Minimum=0
	SharedBytes int64 `json:"sharedBytes,omitempty"`

	// ReservedBytes is what a partial copy may grow to. It is promised even while no pod writes.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ReservedBytes int64 `json:"reservedBytes,omitempty"`

	// Writers are the UIDs of the pods whose promise ReservedBytes stands for.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Writers []string `json:"writers,omitempty"`

	// Source is a fingerprint of the source that a published copy was made from.
	// +optional
	Source string `json:"source,omitempty"`

	// Digest is equal for published copies with identical content.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Tree is the agent's own digest of all names, kinds and contents. It is empty
	// until a copy that an earlier release made has been read.
	// +optional
	Tree string `json:"tree,omitempty"`

	// List is the digest of the list of files that the copy offers to its peers. It comes with Tree.
	// +optional
	List string `json:"list,omitempty"`

	// Verified is set if the files give Digest. Those of an unpacked archive cannot.
	// +optional
	Verified bool `json:"verified,omitempty"`

	// Damage says what is wrong with a copy that was published, until it has been repaired.
	// +optional
	Damage string `json:"damage,omitempty"`

	// InUse is set while a pod on the node has the copy's claim.
	// +optional
	InUse bool `json:"inUse,omitempty"`

	// Problem says why the copy cannot be used or repaired, or why the agent's last step failed.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// Watermark holds resource versions that the agent had seen before it began to
// measure free space. Whatever happened up to them is in the measurement.
type Watermark struct {
	// Pods is a resource version of pods. The report includes every byte of a pod that had ended by then.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]*$`
	// +kubebuilder:validation:MaxLength=64
	Pods string `json:"pods,omitempty"`

	// Survey is a resource version of leases. It answers every survey written by then.
	// +optional
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]*$`
	// +kubebuilder:validation:MaxLength=64
	Survey string `json:"survey,omitempty"`
}

// Space is the size of a filesystem or capped pool, and how much of it is left.
type Space struct {
	// CapacityBytes is the whole size.
	// +kubebuilder:validation:Minimum=0
	CapacityBytes int64 `json:"capacityBytes"`

	// FreeBytes is what an unprivileged process can still write.
	// +kubebuilder:validation:Minimum=0
	FreeBytes int64 `json:"freeBytes"`

	// MarginBytes is how much must stay free.
	// +kubebuilder:validation:Minimum=0
	MarginBytes int64 `json:"marginBytes"`
}

// Filesystem is one budget, shared by all its pools.
type Filesystem struct {
	// Device identifies the filesystem within the node.
	Device string `json:"device"`

	Space `json:",inline"`

	// Inodes is absent on filesystems that have no fixed number of them.
	// +optional
	Inodes *Inodes `json:"inodes,omitempty"`

	// Pools are the pools whose paths are on this filesystem.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Pools []Pool `json:"pools"`
}

// Inodes counts a filesystem's inodes.
type Inodes struct {
	// Total is how many the filesystem has.
	// +kubebuilder:validation:Minimum=0
	Total int64 `json:"total"`

	// Free is how many are unused.
	// +kubebuilder:validation:Minimum=0
	Free int64 `json:"free"`

	// Margin is how many must stay unused.
	// +kubebuilder:validation:Minimum=0
	Margin int64 `json:"margin"`
}

// Pool is a named path on a node.
type Pool struct {
	// Name is what pods call the pool.
	Name string `json:"name"`

	// Path is where it is on the node.
	Path string `json:"path"`

	// Cap is present when the pool may use only a part of its filesystem. A pod
	// must then fit both.
	// +optional
	Cap *Space `json:"cap,omitempty"`

	// StorageClasses provision their volumes from this pool.
	// +optional
	// +listType=atomic
	StorageClasses []string `json:"storageClasses,omitempty"`
}

// PodUsage is what one pod has written to one pool.
type PodUsage struct {
	// UID is the pod's.
	UID string `json:"uid"`

	// Pool is where the bytes are. Those in the pool "node" go away with the pod.
	Pool string `json:"pool"`

	// WrittenBytes is the space they take.
	// +kubebuilder:validation:Minimum=0
	WrittenBytes int64 `json:"writtenBytes"`

	// GrownBytes is how much the pod's hostPath directories have grown since the agent first saw it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	GrownBytes int64 `json:"grownBytes,omitempty"`
}

// VolumeUsage is what one persistent volume holds.
type VolumeUsage struct {
	// Name is the PersistentVolume's.
	Name string `json:"name"`

	// WrittenBytes is the space its files take.
	// +kubebuilder:validation:Minimum=0
	WrittenBytes int64 `json:"writtenBytes"`

	// Writer is the UID of the pod that may write it, if there is exactly one.
	// +optional
	Writer string `json:"writer,omitempty"`

	// GrownBytes is how much it has grown since the agent first saw that pod as its only writer.
	// +optional
	// +kubebuilder:validation:Minimum=0
	GrownBytes int64 `json:"grownBytes,omitempty"`
}

// PoolProblem says why a pool is missing from a report.
type PoolProblem struct {
	// Pool is the pool's name.
	Pool string `json:"pool"`

	// Message gives the cause.
	Message string `json:"message"`
}
