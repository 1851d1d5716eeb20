package webhook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/profile"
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
// cache lacks, which may have been created a moment ago.
type lookup struct {
	cached, live client.Reader
}

func (l lookup) policy(ctx context.Context, namespace string) (policy, error) {
	if p, err := readPolicy(ctx, l.cached, namespace); err == nil && p.spec != nil {
		return p, nil
	}
	return readPolicy(ctx, l.live, namespace)
}

func (l lookup) get(ctx context.Context, key client.ObjectKey, into client.Object) error {
	if l.cached.Get(ctx, key, into) == nil {
		return nil
	}
	return l.live.Get(ctx, key, into)
}

func readPolicy(ctx context.Context, reader client.Reader, namespace string) (policy, error) {
	var ns corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, &ns); err != nil {
		return policy{}, fmt.Errorf("reading namespace %q: %w", namespace, err)
	}
	var p policy
	p.name, p.optedIn = ns.Labels[v1alpha1.LabelProfile]
	if p.name == "" {
		return p, nil
	}

	stored := &v1alpha1.Profile{}
	switch err := reader.Get(ctx, client.ObjectKey{Name: p.name}, stored); {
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
