package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of every kind that has a controller. They follow kstatus.
const (
	// ConditionReady is true once what the spec asks for was observed.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the controller waits or retries.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while only a person can help.
	ConditionStalled = "Stalled"
)

// ReconcileStatus is the part of status that every kind with a controller has.
type ReconcileStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and, while they apply, Reconciling or Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Reconciled gives this part of a status that embeds it.
func (s *ReconcileStatus) Reconciled() *ReconcileStatus { return s }
