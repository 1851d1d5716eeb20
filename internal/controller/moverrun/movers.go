// Package moverrun is what the controllers that run mover pods share: the image,
// the namespace's Profile, and the means to see and to ask those pods.
package moverrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
)

// startGrace is how long a pod may be starting before its events are read.
const startGrace = 3 * time.Second

// Runtime is made once, by the manager.
type Runtime struct {
	Image moverpod.Image
	// Cache holds, of all pods, only those with moverpod.LabelKind, cut down by Slim.
	// The manager's client reads pods from the API server.
	Cache client.Reader
	// Live reads from the API server.
	Live client.Reader
	// Status asks running movers.
	Status *moverclient.Client
	// Mounts knows which pods use a claim.
	Mounts *mounts.Index

	claimLocks claimLocks
	// bindingLocks are by namespace. They are taken after those of claims.
	bindingLocks claimLocks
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

// State is moverpod.StateOf, with what the events add about a pod that is slow to
// start. No watch tells of those, so look again after the returned time, unless it is zero.
func (r *Runtime) State(ctx context.Context, pod *corev1.Pod) (moverpod.State, time.Duration) {
	state := moverpod.StateOf(pod)
	if state.Phase != moverpod.Starting || pod.Spec.NodeName == "" {
		return state, 0
	}
	age := time.Since(pod.CreationTimestamp.Time)
	again := min(max(age/2, startGrace), time.Minute)
	if age < startGrace {
		return state, again
	}
	var events corev1.EventList
	err := r.Live.List(ctx, &events, client.InNamespace(pod.Namespace), client.Limit(100),
		client.MatchingFields{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell why a mover is slow to start", "pod", pod.Name)
	}
	return moverpod.StuckByEvents(pod, events.Items), again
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
