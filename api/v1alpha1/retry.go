package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnnotationAttempts holds a controller's record of its attempts at an object.
// Its format is the controller's own.
const AnnotationAttempts = KeyPrefix + "attempts"

// Retry says how long to keep trying: by default, forever. An edit of the spec
// starts the limit, the deadline and the backoff afresh.
type Retry struct {
	// Limit is how many times to retry after a first failure. With 0 there is one attempt.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Limit *int32 `json:"limit,omitempty"`

	// Deadline is how long all attempts and waits may take together.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') && self.matches('[1-9]')",message="must be a duration above zero, such as 30s, 5m or 1h30m"
	Deadline *metav1.Duration `json:"deadline,omitempty"`

	// The pauses that are set here win over the Profile's.
	Backoff `json:",inline"`
}
