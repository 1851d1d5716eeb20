package webhook

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
)

// adviseNamespace warns of a label that names a missing Profile. It does not
// refuse, since one apply may create the namespace first.
func (v *validator) adviseNamespace(ctx context.Context, request *admission.Request) ([]string, reason, error) {
	var namespace metav1.PartialObjectMetadata
	if err := decodeObject(request.Object, &namespace); err != nil {
		return nil, reasonNone, err
	}
	name, optedIn := namespace.Labels[v1alpha1.LabelProfile]
	if !optedIn || name == v1alpha1.DefaultProfileName {
		return nil, reasonNone, nil
	}
	if canName(name) {
		if err := v.lookup.live.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.Profile{}); !apierrors.IsNotFound(err) {
			return nil, reasonNone, err
		}
	}
	return []string{fmt.Sprintf(
		"metadata.labels[%s]: the Profile %q does not exist, so new pods in %q will be refused; create it, or use %q",
		v1alpha1.LabelProfile, name, namespace.Name, v1alpha1.DefaultProfileName)}, "ProfileMissing", nil
}
