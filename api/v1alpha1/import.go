package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Import fills claims, once each: those that name it in their dataSourceRef, or the one that
// it names. It retries and resumes until it is done. Whoever may create one can run a mover pod in its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kubestow
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.target.claimName`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters, to fit in an annotation on the claim"
// +kubebuilder:printcolumn:name="Claim",type=string,JSONPath=`.spec.target.claimName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Progress",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Attempts",type=integer,JSONPath=`.status.attempts`
// +kubebuilder:printcolumn:name="Next Retry",type=string,JSONPath=`.status.nextRetryTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Import struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ImportSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status ImportStatus `json:"status,omitzero"`
}

// ImportList is a list of Imports.
//
// +kubebuilder:object:root=true
type ImportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Import `json:"items"`
}

// ImportSpec says what to put where.
type ImportSpec struct {
	// Source says what to download. Changing it restarts a running mover.
	// +kubebuilder:validation:XValidation:rule="has(self.url)",reason=FieldValueRequired,fieldPath=".url",message="say what to download"
	Source Source `json:"source"`

	// Target cannot be changed.
	// +optional
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="(has(self.claimName) && has(oldSelf.claimName) ? self.claimName == oldSelf.claimName : has(self.claimName) == has(oldSelf.claimName)) && (has(self.path) && has(oldSelf.path) ? self.path == oldSelf.path : (!has(self.path) || size(self.path) == 0) && (!has(oldSelf.path) || size(oldSelf.path) == 0)) && (has(self.overwrite) && self.overwrite) == (has(oldSelf.overwrite) && oldSelf.overwrite)",message="target is immutable: delete the Import and create it again"
	Target ImportTarget `json:"target,omitzero"`

	// Retry says how long to keep trying: by default, forever.
	// +optional
	Retry Retry `json:"retry,omitzero"`

	// Pod shapes the mover's pod.
	// +optional
	Pod PodSettings `json:"pod,omitzero"`
}

// ImportTarget is a place in a claim.
type ImportTarget struct {
	// ClaimName is a PersistentVolumeClaim in the same namespace. It need not exist yet.
	// Without it, the Import fills every claim that names it in its dataSourceRef.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ClaimName string `json:"claimName,omitempty"`

	// Path is the file to create, or the directory for a prefix or an archive. By
	// default an object lands under its own name, and the others fill the volume.
	// A block claim has no paths.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)|[[:cntrl:]]')",message="must be a relative path with no .. in it, such as disk.img"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^([.]/+)*((?i:[.]kubestow)|lost[+]found)(/|$)')",message=".kubestow and lost+found are reserved"
	Path string `json:"path,omitempty"`

	// Overwrite allows replacing data that is not this Import's own partial copy.
	// +optional
	Overwrite bool `json:"overwrite,omitempty"`
}

// ImportStatus is what was last observed.
type ImportStatus struct {
	ReconcileStatus `json:",inline"`

	// Progress is for people: a percentage, or a size while the total is unknown.
	// +optional
	Progress string `json:"progress,omitempty"`

	// BytesDone counts what was downloaded and, once Ready, what was written.
	// +optional
	BytesDone int64 `json:"bytesDone,omitempty"`

	// BytesTotal is absent while it is unknown.
	// +optional
	BytesTotal int64 `json:"bytesTotal,omitempty"`

	// Attempts counts those that have begun.
	// +optional
	Attempts int32 `json:"attempts"`

	// NextRetryTime is present during a backoff.
	// +optional
	NextRetryTime *metav1.Time `json:"nextRetryTime,omitempty"`

	// CompletionTime is when the claim was marked as filled.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// ContentDigest is equal for identical copies.
	// +optional
	ContentDigest string `json:"contentDigest,omitempty"`

	// Revision is the commit or digest that an hf or oci URL was resolved to, and that every attempt gets.
	// +optional
	Revision string `json:"revision,omitempty"`
}
