// Package v1alpha1 holds the kinds of the kubestow.io API group, and the labels
// and annotations that KubeStow reads and writes on other objects.
//
// +kubebuilder:object:generate=true
// +groupName=kubestow.io
package v1alpha1
