package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Dataset keeps verified, identical copies of a source on different nodes, and
// offers them as a read-only claim of its own name. Whoever may create one can
// run mover pods in its namespace, and take room in the nodes' pool "data".
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kubestow
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.startsWith('kubestow-staging-')",message="the name must have at most 63 characters, and not start with kubestow-staging-"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || (has(self.spec.source.checksum) == has(oldSelf.spec.source.checksum) && (!has(self.spec.source.checksum) || self.spec.source.checksum == oldSelf.spec.source.checksum) && (has(self.spec.source.unpack) && self.spec.source.unpack == 'Auto') == (has(oldSelf.spec.source.unpack) && oldSelf.spec.source.unpack == 'Auto') && (self.spec.source.url == oldSelf.spec.source.url || (has(self.spec.source.checksum) && self.spec.source.url.startsWith('http') && self.spec.source.url.find('^[^?]*') == oldSelf.spec.source.url.find('^[^?]*'))))",message="the first ready copy has pinned the content, so url, checksum and unpack cannot change: make a new Dataset for a new version",fieldPath=".spec.source"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || ((has(self.spec.source.include) && has(oldSelf.spec.source.include) ? self.spec.source.include == oldSelf.spec.source.include : (!has(self.spec.source.include) || size(self.spec.source.include) == 0) && (!has(oldSelf.spec.source.include) || size(oldSelf.spec.source.include) == 0)) && (has(self.spec.source.exclude) && has(oldSelf.spec.source.exclude) ? self.spec.source.exclude == oldSelf.spec.source.exclude : (!has(self.spec.source.exclude) || size(self.spec.source.exclude) == 0) && (!has(oldSelf.spec.source.exclude) || size(oldSelf.spec.source.exclude) == 0)))",message="the first ready copy has pinned the content, so include and exclude cannot change: make a new Dataset for a new version",fieldPath=".spec.source"
// +kubebuilder:printcolumn:name="Copies",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.spec.size`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Progress",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Attempts",type=integer,JSONPath=`.status.attempts`
// +kubebuilder:printcolumn:name="Next Retry",type=string,JSONPath=`.status.nextRetryTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Dataset struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DatasetSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status DatasetStatus `json:"status,omitzero"`
}

// DatasetList is a list of Datasets.
//
// +kubebuilder:object:root=true
type DatasetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Dataset `json:"items"`
}

// DatasetSpec says what to copy, and to how many of which nodes.
type DatasetSpec struct {
	// Source can be corrected until the first copy is ready. After that only
	// secretRef, s3 and, if there is a checksum, the URL's query can change.
	Source Source `json:"source"`

	// Size is the room reserved for each copy, and the most that it may write, scratch space included.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 && self <= 1125899906842624 : self.matches('^[0-9]+([.][0-9]+)?([KMGTP]i|[kMGTP])?$') && quantity(self).isGreaterThan(quantity('0')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="must be a size above zero and up to 1Pi, such as 150Gi"
	Size resource.Quantity `json:"size"`

	// Replicas is how many nodes get a copy. If omitted, every matching node does.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Replicas *int32 `json:"replicas,omitempty"`

	// NodeSelector gives the labels that a node with a copy must have.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be a label key, such as example.com/accelerator"
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`

	// Retry counts from the last copy that was made. Copies that fail together are one attempt.
	// +optional
	Retry Retry `json:"retry,omitzero"`

	// Pod shapes the pods that make the copies. For tainted nodes, give it tolerations.
	// +optional
	Pod PodSettings `json:"pod,omitzero"`
}

// DatasetStatus is what was last observed.
type DatasetStatus struct {
	ReconcileStatus `json:",inline"`

	// Replicas is how many copies are wanted.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the copies that consumers can use, on nodes that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Copies lists at most 100, those that are not ready first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Copies []DatasetCopy `json:"copies,omitempty"`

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

// DatasetCopy is the copy on one node.
type DatasetCopy struct {
	// Node is the name of the node that has it.
	Node string `json:"node"`

	// State is Copying, Ready, Unreachable or Removing.
	State string `json:"state"`

	// Bytes is what has been written.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`
}
