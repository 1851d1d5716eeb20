package config

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReplicaSpreadArgs configures the ReplicaSpread plugin.
//
// +kubebuilder:object:root=true
type ReplicaSpreadArgs struct {
	metav1.TypeMeta `json:",inline"`

	// SpreadByOwner gives pods without a replica group a soft spread over nodes
	// and zones among the pods of their controller. The default is true.
	SpreadByOwner *bool `json:"spreadByOwner,omitempty"`
}

// UnknownPolicy says what to do about a disk without a reliable report.
type UnknownPolicy string

// The policies.
const (
	UnknownReject UnknownPolicy = "Reject"
	UnknownAllow  UnknownPolicy = "Allow"
)

// DiskHeadroomArgs configures the DiskHeadroom plugin.
//
// +kubebuilder:object:root=true
type DiskHeadroomArgs struct {
	metav1.TypeMeta `json:",inline"`

	// OnUnknown is Reject (the default) or Allow.
	OnUnknown UnknownPolicy `json:"onUnknown,omitempty"`

	// StaleAfter is how long a report is relied on after it arrives. Agents
	// report at least once a minute. The default is 3m.
	StaleAfter *metav1.Duration `json:"staleAfter,omitempty"`

	// SurveyNamespace is where the agents watch the Lease kubestow-survey. All
	// profiles must agree on it. The default is kubestow-system.
	SurveyNamespace string `json:"surveyNamespace,omitempty"`

	// Pools says which storage classes provision from which pool, so that their
	// claims are known to need room even before any agent has reported.
	Pools []Pool `json:"pools,omitempty"`
}

// Pool ties storage classes to a pool.
type Pool struct {
	// Name is the pool's.
	Name string `json:"name"`

	// StorageClasses provision from the pool.
	StorageClasses []string `json:"storageClasses,omitempty"`
}
