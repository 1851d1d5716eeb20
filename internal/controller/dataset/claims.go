package dataset

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
)

// claimsOf returns the claims that lead to a Dataset's copies.
func (r *reconciler) claimsOf(_ context.Context, ds *v1alpha1.Dataset) ([]client.ObjectKey, error) {
	return []client.ObjectKey{client.ObjectKeyFromObject(ds)}, nil
}

// copiesBehind returns the UID of the Dataset whose copies a claim leads to, or nothing.
func (r *reconciler) copiesBehind(ctx context.Context, claim client.ObjectKey) string {
	var ds v1alpha1.Dataset
	if r.Cache.Get(ctx, claim, &ds, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	return string(ds.UID)
}
