package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the argument types and their defaults in the
// scheduler's configuration group. With one version, the same Go types serve as
// the internal ones.
func AddToScheme(s *runtime.Scheme) error {
	for _, version := range []string{"v1", runtime.APIVersionInternal} {
		s.AddKnownTypes(schema.GroupVersion{Group: "kubescheduler.config.k8s.io", Version: version},
			&ReplicaSpreadArgs{}, &DiskHeadroomArgs{})
	}
	s.AddTypeDefaultingFunc(&ReplicaSpreadArgs{}, func(obj any) { obj.(*ReplicaSpreadArgs).Default() })
	s.AddTypeDefaultingFunc(&DiskHeadroomArgs{}, func(obj any) { obj.(*DiskHeadroomArgs).Default() })
	return nil
}

// Default fills in what is unset.
func (a *ReplicaSpreadArgs) Default() {
	if a.SpreadByOwner == nil {
		a.SpreadByOwner = new(true)
	}
}

// Default fills in what is unset.
func (a *DiskHeadroomArgs) Default() {
	if a.OnUnknown == "" {
		a.OnUnknown = UnknownReject
	}
	if a.StaleAfter == nil {
		a.StaleAfter = &metav1.Duration{Duration: 3 * time.Minute}
	}
	if a.SurveyNamespace == "" {
		a.SurveyNamespace = "kubestow-system"
	}
}
