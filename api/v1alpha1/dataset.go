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
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.readyReplicas
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.startsWith('kubestow-staging-')",message="the name must have at most 63 characters, and not start with kubestow-staging-"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || !has(self.spec.source.url) || !has(oldSelf.spec.source.url) || (has(self.spec.source.checksum) == has(oldSelf.spec.source.checksum) && (!has(self.spec.source.checksum) || self.spec.source.checksum == oldSelf.spec.source.checksum) && (has(self.spec.source.unpack) && self.spec.source.unpack == 'Auto') == (has(oldSelf.spec.source.unpack) && oldSelf.spec.source.unpack == 'Auto') && (self.spec.source.url == oldSelf.spec.source.url || (has(self.spec.source.checksum) && self.spec.source.url.startsWith('http') && self.spec.source.url.find('^[^?]*') == oldSelf.spec.source.url.find('^[^?]*'))))",message="the first ready copy has pinned the content, so url, checksum and unpack cannot change: make a new Dataset for a new version",fieldPath=".spec.source"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.contentDigest) || ((has(self.spec.source.include) && has(oldSelf.spec.source.include) ? self.spec.source.include == oldSelf.spec.source.include : (!has(self.spec.source.include) || size(self.spec.source.include) == 0) && (!has(oldSelf.spec.source.include) || size(oldSelf.spec.source.include) == 0)) && (has(self.spec.source.exclude) && has(oldSelf.spec.source.exclude) ? self.spec.source.exclude == oldSelf.spec.source.exclude : (!has(self.spec.source.exclude) || size(self.spec.source.exclude) == 0) && (!has(oldSelf.spec.source.exclude) || size(oldSelf.spec.source.exclude) == 0)))",message="the first ready copy has pinned the content, so include and exclude cannot change: make a new Dataset for a new version",fieldPath=".spec.source"
// +kubebuilder:printcolumn:name="Copies",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.size`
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
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxReplicas) || has(self.replicas)",fieldPath=".maxReplicas",message="needs replicas, the least number of copies, which may be 0: without it every matching node has a copy"
// +kubebuilder:validation:XValidation:rule="!has(self.maxReplicas) || !has(self.replicas) || self.replicas <= self.maxReplicas",fieldPath=".replicas",message="must not be more than maxReplicas: raise that too"
// +kubebuilder:validation:XValidation:rule="!has(self.source.dataset) || !(has(self.size) || has(self.replicas) || has(self.maxReplicas) || has(self.keepUnused) || has(self.nodeSelector) || has(self.shareWith) || has(self.retry) || has(self.pod))",message="a Dataset with source.dataset has no copies of its own: set size, replicas, maxReplicas, keepUnused, nodeSelector, shareWith, retry and pod on the Dataset that it names"
type DatasetSpec struct {
	// Source can be corrected until the first copy is ready. After that only
	// secretRef, s3 and, if there is a checksum, the URL's query can change.
	Source DatasetSource `json:"source"`

	// Size is the room reserved for each copy, and the most that it may write, scratch space included.
	// If omitted, it is what the source says. It is needed to unpack, and for a source that gives no length.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 && self <= 1125899906842624 : self.matches('^[0-9]+([.][0-9]+)?([KMGTP]i|[kMGTP])?$') && quantity(self).isGreaterThan(quantity('0')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="must be a size above zero and up to 1Pi, such as 150Gi"
	Size resource.Quantity `json:"size,omitzero"`

	// Replicas is the least number of copies on nodes that take pods. If omitted, every matching node gets one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Replicas *int32 `json:"replicas,omitempty"`

	// MaxReplicas lets pods that wait for the claim bring more copies, up to this many in all.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`

	// KeepUnused is how long a copy beyond replicas stays after its last pod, by default 10m. It applies with maxReplicas.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') && self.matches('[1-9]')",message="must be a duration above zero, such as 30s, 5m or 1h30m"
	KeepUnused *metav1.Duration `json:"keepUnused,omitempty"`

	// ShareWith lists the namespaces whose Datasets may name this one as their source, and so read its copies.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	ShareWith []string `json:"shareWith,omitempty"`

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

// DatasetSource is something to download, or a Dataset whose copies to read.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.dataset)",message="give either url or dataset"
// +kubebuilder:validation:XValidation:rule="!has(self.dataset) || has(self.url) || !(has(self.include) || has(self.exclude) || has(self.checksum) || has(self.secretRef) || has(self.unpack) || has(self.s3))",message="include, exclude, checksum, secretRef, unpack and s3 are only for a url"
// +kubebuilder:validation:XValidation:rule="has(self.dataset) == has(oldSelf.dataset) && (!has(self.dataset) || self.dataset == oldSelf.dataset)",message="dataset cannot be added, changed or removed: make a new Dataset"
type DatasetSource struct {
	Source `json:",inline"`

	// Dataset names one that lists this namespace in its shareWith. This Dataset then gets a claim on the same copies.
	// +optional
	Dataset *DatasetReference `json:"dataset,omitempty"`
}

// DatasetReference names a Dataset.
type DatasetReference struct {
	// Namespace is the Dataset's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Name is the Dataset's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}
