package dataset

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
)

// byOwner indexes the Datasets that have source.dataset, by the key that it names.
const byOwner = "spec.source.dataset"

func indexOwner(o client.Object) []string {
	if ref := o.(*v1alpha1.Dataset).Spec.Source.Dataset; ref != nil {
		return []string{client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}.String()}
	}
	return nil
}

// sharesWith reports whether a namespace's Datasets may read the owner's copies.
// Its own namespace needs no consent, as pods there can mount the owner's claim.
func sharesWith(owner *v1alpha1.Dataset, namespace string) bool {
	return owner.DeletionTimestamp == nil && owner.Spec.Source.Dataset == nil &&
		(namespace == owner.Namespace || slices.Contains(owner.Spec.ShareWith, namespace))
}

// ownerOf returns the Dataset that source.dataset names. It returns nil both if there
// is none and if that gives no consent, so that no caller can let the difference show.
func ownerOf(ctx context.Context, from client.Reader, ds *v1alpha1.Dataset) (*v1alpha1.Dataset, error) {
	ref, owner := ds.Spec.Source.Dataset, &v1alpha1.Dataset{}
	err := from.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, owner)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the Dataset that source.dataset names: %w", err)
	}
	if err != nil || !sharesWith(owner, ds.Namespace) {
		return nil, nil
	}
	return owner, nil
}

// naming returns the Datasets whose source is this one, with or without its consent. They belong to the cache.
func (r *reconciler) naming(ctx context.Context, owner client.Object) ([]v1alpha1.Dataset, error) {
	var found v1alpha1.DatasetList
	err := r.Client.List(ctx, &found, client.MatchingFields{byOwner: client.ObjectKeyFromObject(owner).String()}, client.UnsafeDisableDeepCopy)
	return found.Items, err
}

// claimsOf returns the claims through which pods may read a Dataset's copies, its own first.
func (r *reconciler) claimsOf(ctx context.Context, ds *v1alpha1.Dataset) ([]client.ObjectKey, error) {
	others, err := r.naming(ctx, ds)
	claims := []client.ObjectKey{client.ObjectKeyFromObject(ds)}
	for i := range others {
		if other := &others[i]; other.DeletionTimestamp == nil && sharesWith(ds, other.Namespace) {
			claims = append(claims, client.ObjectKeyFromObject(other))
		}
	}
	return claims, err
}

// copiesBehind returns the UID of the Dataset whose copies a claim leads to, or nothing.
func (r *reconciler) copiesBehind(ctx context.Context, claim client.ObjectKey) (uid string) {
	ds := &v1alpha1.Dataset{}
	err := r.Client.Get(ctx, claim, ds)
	if err == nil && ds.Spec.Source.Dataset != nil {
		ds, err = ownerOf(ctx, r.Client, ds)
	}
	if err != nil || ds == nil {
		return ""
	}
	return string(ds.UID)
}

// otherSides are the Datasets that a change to this one concerns. Those that name it follow
// its consent and its status, and the one that it names counts its pods as demand.
func (r *reconciler) otherSides(ctx context.Context, o client.Object) (requests []ctrl.Request) {
	if ds := o.(*v1alpha1.Dataset); ds.Spec.Source.Dataset != nil {
		if owner, _ := ownerOf(ctx, r.Client, ds); owner != nil {
			requests = append(requests, requestFor(string(owner.UID)))
		}
		return requests
	}
	others, err := r.naming(ctx, o)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list Datasets")
	}
	for i := range others {
		requests = append(requests, requestFor(string(others[i].UID)))
	}
	return requests
}
