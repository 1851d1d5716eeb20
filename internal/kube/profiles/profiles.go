// Package profiles reads the Profile that governs a namespace, from a cache or
// from the API server. The decision is profile.Of, which also serves those who
// have their objects from a list or from files.
package profiles

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Read returns what governs the pods of a namespace. The error is a NotFound only
// if the namespace does not exist.
func Read(ctx context.Context, reader client.Reader, namespace string) (profile.Governing, error) {
	var ns corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, &ns); err != nil {
		return profile.Governing{}, fmt.Errorf("reading namespace %q: %w", namespace, err)
	}
	return profile.Of(&ns, Finder(ctx, reader))
}

// ForMovers is Read for Imports, Datasets and Syncs. Any namespace can create
// those, so one that has not opted in gets the Profile "default".
func ForMovers(ctx context.Context, reader client.Reader, namespace string) (profile.Governing, error) {
	governing, err := Read(ctx, reader, namespace)
	if err != nil || governing.OptedIn {
		return governing, err
	}
	stored, err := Finder(ctx, reader)(v1alpha1.DefaultProfileName)
	if err != nil {
		return profile.Governing{}, err
	}
	return profile.Named(v1alpha1.DefaultProfileName, stored), nil
}

// Finder finds Profiles through a reader, for as long as ctx lasts.
func Finder(ctx context.Context, reader client.Reader) profile.Finder {
	return func(name string) (*v1alpha1.Profile, error) {
		var stored v1alpha1.Profile
		switch err := reader.Get(ctx, client.ObjectKey{Name: name}, &stored); {
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("reading Profile %q: %w", name, err)
		}
		return &stored, nil
	}
}
