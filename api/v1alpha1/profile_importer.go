package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ImporterSettings are all that a mover has, and what only imports need.
type ImporterSettings struct {
	MoverSettings `json:",inline"`

	// Retry sets the pauses between the attempts of an Import or a Dataset's copy.
	// +optional
	Retry Backoff `json:"retry,omitzero"`

	// AllowedSources limits imports to these URLs and what lies below them. Without it, any source is allowed.
	// An s3 source with its own endpoint needs one entry for its bucket and one for the endpoint.
	// So does an hf or az source whose Secret names an endpoint.
	// +optional
	// +nullable
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	AllowedSources []SourcePrefix `json:"allowedSources,omitempty"`

	// MaxDatasetStorage limits size times replicas, summed over a namespace's Datasets.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^([0-9]{1,18}|[0-9]{1,15}([.][0-9]{1,9})?([KMGTP]i|[kMGTP]))$')",message="must be a size such as 500Gi or 1.5Ti, with no sign and no B"
	MaxDatasetStorage *resource.Quantity `json:"maxDatasetStorage,omitempty"`
}

// SourcePrefix is a URL such as https://images.example/linux/ or s3://datasets/.
//
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.matches('^((?i:https?)://([-A-Za-z0-9._]+|[[][0-9A-Fa-f:.]+[]])(:[0-9]{1,5})?(/([^?#*%[:space:]]|%[0-9A-Fa-f]{2})*)?|(?i:s3|gs|az|hf)://[-A-Za-z0-9._]+(/[^*]*)?|(?i:oci)://[^/?#@*[:space:]]+(/[-._/:@A-Za-z0-9]*)?)$') && !self.matches('/[.][.]?(/|$)')",message="must be a URL such as https://images.example/linux/, s3://bucket/, hf://org/ or oci://registry/, with no user, query, wildcard or dot segment"
type SourcePrefix string

// Backoff is a pause that doubles after each failure.
//
// +kubebuilder:validation:XValidation:rule="!has(self.initialBackoff) || !has(self.maxBackoff) || !self.initialBackoff.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') || !self.maxBackoff.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') || duration(self.initialBackoff) <= duration(self.maxBackoff)",message="initialBackoff must not be more than maxBackoff"
type Backoff struct {
	// InitialBackoff is the first pause. The default is 10s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') && duration(self) >= duration('100ms')",message="must be a duration of at least 100ms, such as 10s or 1m30s"
	InitialBackoff metav1.Duration `json:"initialBackoff,omitzero"`

	// MaxBackoff is the longest pause. The default is 6m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') && duration(self) >= duration('100ms')",message="must be a duration of at least 100ms, such as 10s or 1m30s"
	MaxBackoff metav1.Duration `json:"maxBackoff,omitzero"`
}
