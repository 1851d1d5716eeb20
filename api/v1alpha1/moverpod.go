package v1alpha1

import corev1 "k8s.io/api/core/v1"

// PodSettings shape the pods that move an object's data. They win over the
// Profile's defaults, and Pod Security judges the result.
type PodSettings struct {
	// ServiceAccountName is for workload identity and image pull secrets. The pod gets no API token.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Labels are added to the pod. Keys under kubestow.io/ and mover.kubestow.io/ are refused.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be a label key, such as example.com/team"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))",message="KubeStow sets its own labels"
	Labels map[string]LabelValue `json:"labels,omitempty"`

	// Annotations are added to the pod. Keys under kubestow.io/ and mover.kubestow.io/ are refused.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be an annotation key, such as example.com/team"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))",message="KubeStow sets its own annotations"
	Annotations map[string]AnnotationValue `json:"annotations,omitempty"`

	// Tolerations let the pod onto tainted nodes. The Profile's are added after them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Tolerations []Toleration `json:"tolerations,omitempty"`

	// Resources are those of the mover's container.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// SecurityContext takes the place of the identity that KubeStow would choose: for an Import
	// or a Sync the least that can use the claim's files, and for a Dataset the user 65532.
	// +optional
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`
}

// AnnotationValue is the value of an annotation.
//
// +kubebuilder:validation:MaxLength=4096
type AnnotationValue string
