// Package config holds the arguments of KubeStow's scheduler plugins, as they
// appear under pluginConfig in a KubeSchedulerConfiguration.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package config
