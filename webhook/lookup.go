package webhook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// policy is the Profile that governs a namespace.
type policy struct {
	// optedIn is false when the namespace lost its label a moment ago.
	optedIn bool
	name    string
	// spec is the effective Profile. It is nil when there is none of that name.
	spec *v1alpha1.ProfileSpec
}

// lookup reads from the cache, and asks the API server only about what the
// cache lacks, which may have been created a moment ago. What it returns
// shares memory with the cache, and is only for reading.
type lookup struct {
	cached, live client.Reader
}

func (l lookup) policy(ctx context.Context, namespace string) (policy, error) {
	if p, err := readPolicy(ctx, l.cached, namespace); err == nil && p.spec != nil {
		return p, nil
	}
	return readPolicy(ctx, l.live, namespace)
}

// policyFor also doubts a cached Profile with no fencing when a pod asks for it:
// one apply may have made both, and a hold cannot be added later.
func (l lookup) policyFor(ctx context.Context, pod *corev1.Pod) (policy, error) {
	p, err := l.policy(ctx, pod.Namespace)
	if err == nil && p.spec != nil && p.spec.Fencing == nil && asksForFailover(pod) {
		return readPolicy(ctx, l.live, pod.Namespace)
	}
	return p, err
}

func (l lookup) get(ctx context.Context, key client.ObjectKey, into client.Object) error {
	if l.cached.Get(ctx, key, into) == nil {
		return nil
	}
	return l.live.Get(ctx, key, into)
}

// priorityClasses returns the cluster's classes, or none if no class is wanted.
func (l lookup) priorityClasses(ctx context.Context, wanted string) ([]schedulingv1.PriorityClass, error) {
	if wanted == "" {
		return nil, nil
	}
	var cached, live schedulingv1.PriorityClassList
	err := l.cached.List(ctx, &cached, client.UnsafeDisableDeepCopy)
	if err == nil && (profile.Facts{PriorityClasses: cached.Items}).PriorityClass(wanted) != nil {
		return cached.Items, nil
	}
	if err := l.live.List(ctx, &live); err != nil {
		return nil, fmt.Errorf("listing PriorityClasses: %w", err)
	}
	return live.Items, nil
}

// limitRanges returns those of a namespace. expected says that there is one.
func (l lookup) limitRanges(ctx context.Context, namespace string, expected bool) ([]corev1.LimitRange, error) {
	var cached, live corev1.LimitRangeList
	err := l.cached.List(ctx, &cached, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	if err == nil && (len(cached.Items) > 0 || !expected) {
		return cached.Items, nil
	}
	err = l.live.List(ctx, &live, client.InNamespace(namespace))
	return live.Items, err
}

func readPolicy(ctx context.Context, reader client.Reader, namespace string) (policy, error) {
	var ns corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, &ns, client.UnsafeDisableDeepCopy); err != nil {
		return policy{}, fmt.Errorf("reading namespace %q: %w", namespace, err)
	}
	var p policy
	p.name, p.optedIn = ns.Labels[v1alpha1.LabelProfile]
	if p.name == "" {
		return p, nil
	}

	stored := &v1alpha1.Profile{}
	switch err := reader.Get(ctx, client.ObjectKey{Name: p.name}, stored, client.UnsafeDisableDeepCopy); {
	case err == nil:
	case !apierrors.IsNotFound(err):
		return policy{}, fmt.Errorf("reading Profile %q: %w", p.name, err)
	case p.name == v1alpha1.DefaultProfileName:
		stored = nil
	default:
		return p, nil
	}
	p.spec = new(profile.Effective(stored))
	return p, nil
}
