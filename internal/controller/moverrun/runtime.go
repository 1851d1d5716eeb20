package moverrun

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Runtime is made once, by the manager.
type Runtime struct {
	Image moverpod.Image
	// Client writes, and Events cuts what is too long.
	Client client.Client
	Events events.EventRecorder
	// Cache has, of all pods, only those with moverpod.LabelKind, cut down by Slim.
	// The manager's client reads pods from the API server.
	Cache client.Reader
	// Live reads from the API server.
	Live client.Reader
	// Status asks running movers.
	Status *moverclient.Client
	// Mounts knows which pods use a claim.
	Mounts *mounts.Index

	// The locks are shared by hash, so that none is ever made or dropped.
	claimLocks, namespaceLocks [64]sync.Mutex
}

var lockSeed = maphash.MakeSeed()

// lock lets one pass at a time, of any controller, confirm and create a mover for a claim.
// Where one unbound claim is bound may decide where the next can be, so those take turns by namespace.
func (r *Runtime) lock(claim *corev1.PersistentVolumeClaim) (unlock func()) {
	ofClaim := &r.claimLocks[maphash.Comparable(lockSeed, claim.UID)%uint64(len(r.claimLocks))]
	if ofClaim.Lock(); claim.Spec.VolumeName != "" {
		return ofClaim.Unlock
	}
	ofNamespace := &r.namespaceLocks[maphash.String(lockSeed, claim.Namespace)%uint64(len(r.namespaceLocks))]
	ofNamespace.Lock()
	return func() {
		ofNamespace.Unlock()
		ofClaim.Unlock()
	}
}

// Profile returns the effective Profile for a namespace's movers, only for
// reading. If it is missing, the error is a reconcile.Outcome: its limits are unknown.
func (r *Runtime) Profile(ctx context.Context, namespace string) (*v1alpha1.ProfileSpec, error) {
	return readProfile(ctx, r.Cache, namespace)
}

// LiveProfile is Profile from the API server, for the moment before a pod is created.
func (r *Runtime) LiveProfile(ctx context.Context, namespace string) (*v1alpha1.ProfileSpec, error) {
	return readProfile(ctx, r.Live, namespace)
}

func readProfile(ctx context.Context, reader client.Reader, namespace string) (*v1alpha1.ProfileSpec, error) {
	governing, err := profiles.ForMovers(ctx, reader, namespace)
	if governing.Missing() {
		return nil, reconcile.Stalled("ProfileNotFound", "namespace %s names the Profile %s, which does not exist; create it, or change the label %s",
			namespace, governing.Lost(), v1alpha1.LabelProfile)
	}
	return governing.Spec, err
}

// Tenancy returns what a namespace says about the users of its pods.
func (r *Runtime) Tenancy(ctx context.Context, namespace string) (moverpod.Tenancy, error) {
	var ns corev1.Namespace
	if err := r.Cache.Get(ctx, client.ObjectKey{Name: namespace}, &ns); err != nil {
		return moverpod.Tenancy{}, fmt.Errorf("reading namespace %s: %w", namespace, err)
	}
	return moverpod.TenancyOf(&ns), nil
}

// ApplyProfile changes a new mover pod as the webhook would.
func (r *Runtime) ApplyProfile(ctx context.Context, pod *corev1.Pod, spec *v1alpha1.ProfileSpec) error {
	// A mover has a role, so it is routed whatever its claims are.
	var facts profile.Facts
	needs := profile.NeedsOf(pod, spec)
	if needs.LimitRanges {
		var list corev1.LimitRangeList
		if err := r.Cache.List(ctx, &list, client.InNamespace(pod.Namespace)); err != nil {
			return fmt.Errorf("listing LimitRanges: %w", err)
		}
		facts.LimitRanges = list.Items
	}
	if needs.PriorityClass != "" {
		var list schedulingv1.PriorityClassList
		if err := r.Cache.List(ctx, &list); err != nil {
			return fmt.Errorf("listing PriorityClasses: %w", err)
		}
		facts.PriorityClasses = list.Items
	}
	profile.Apply(pod, spec, facts)
	return nil
}

// Delete deletes this very object, unless that has been done.
func (r *Runtime) Delete(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
}

// ReadClaim returns a claim, or nil if it does not exist, and the names of the Imports that have yet to fill it.
func ReadClaim(ctx context.Context, reader client.Reader, key client.ObjectKey) (claim *corev1.PersistentVolumeClaim, unfinished []string, err error) {
	var imports v1alpha1.ImportList
	if err := reader.List(ctx, &imports, client.InNamespace(key.Namespace), client.MatchingFields{claims.ImportsByClaim: key.Name}); err != nil {
		return nil, nil, fmt.Errorf("listing the Imports of claim %s: %w", key.Name, err)
	}
	claim, err = Find[corev1.PersistentVolumeClaim](ctx, reader, key.Namespace, key.Name)
	return claim, claims.Unfinished(key.Name, claim, imports.Items), err
}

// Find returns nil for an object that does not exist.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (*T, error) {
	object := new(T)
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, P(object)); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}
