package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "kubestow.io", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&Dataset{}, &DatasetList{},
		&Import{}, &ImportList{},
		&NodeDisk{}, &NodeDiskList{},
		&OnDemandSidecar{}, &OnDemandSidecarList{},
		&Profile{}, &ProfileList{},
		&Sync{}, &SyncList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
