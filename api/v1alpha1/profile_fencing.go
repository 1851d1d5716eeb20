package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Fencing says which pods are failed over when their node is lost, and which are held.
type Fencing struct {
	// PodSelector selects the pods to govern. The default is the label
	// kubestow.io/failover: "true". An empty selector selects every pod.
	// +optional
	PodSelector *PodSelector `json:"podSelector,omitempty"`

	// Fenced lists the storage that refuses the writes of a lost node by itself.
	// KubeStow cannot check that, and a wrong entry can corrupt data. No entry covers a ReadWriteMany volume.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Fenced []FencedStorage `json:"fenced,omitempty"`

	// DatalessDrivers lists CSI drivers whose inline volumes keep no data that outlives
	// the pod, such as secrets and sockets. It adds to those that KubeStow knows.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$`
	DatalessDrivers []string `json:"datalessDrivers,omitempty"`

	// EvictMixedVolumeTypes also fails over a pod that has unfenced volumes beside
	// fenced ones. Its unfenced volumes can then have two writers.
	// +optional
	EvictMixedVolumeTypes bool `json:"evictMixedVolumeTypes,omitempty"`

	// FailoverAfter is how long a node must have given no sign of life. The default is 10s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ms|s|m|h)){1,4}$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 10s or 1m30s"
	FailoverAfter metav1.Duration `json:"failoverAfter,omitzero"`

	// Deny lists the verdicts that are violations.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=5
	Deny []Verdict `json:"deny,omitempty"`
}

// FencedStorage is a CSI driver, or some of its storage classes.
type FencedStorage struct {
	// Driver is the name of a CSI driver. It also covers the in-tree volumes that were migrated to it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$`
	Driver string `json:"driver"`

	// StorageClasses limits the entry to volumes of these classes. Without any, it covers all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	StorageClasses []string `json:"storageClasses,omitempty"`
}

// PodSelector is a label selector. All of its terms must match.
//
// +structType=atomic
type PodSelector struct {
	// MatchLabels are labels that a pod must have.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be a label key, such as app.kubernetes.io/name"
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions are requirements that a pod's labels must meet.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelRequirement is one term of a PodSelector.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none"
type LabelRequirement struct {
	// Key is the label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be a label key, such as app.kubernetes.io/name"
	Key string `json:"key"`

	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// Values are those of In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Values []LabelValue `json:"values,omitempty"`
}

// Verdict sums up a pod's volumes, and decides what happens when its node is lost.
//
// +kubebuilder:validation:Enum=Mixed;Unfenced;Pinned;Safe;Stateless
type Verdict string

// The verdicts. A pod has the first that fits.
const (
	// VerdictMixed is for a pod with both unfenced and fenced volumes.
	VerdictMixed Verdict = "Mixed"
	// VerdictUnfenced is for a pod with a volume that a lost node can go on writing.
	VerdictUnfenced Verdict = "Unfenced"
	// VerdictPinned is for a pod with a volume that is tied to one node.
	VerdictPinned Verdict = "Pinned"
	// VerdictSafe is for a pod with a fenced volume.
	VerdictSafe Verdict = "Safe"
	// VerdictStateless is for a pod whose volumes are all harmless.
	VerdictStateless Verdict = "Stateless"
)
