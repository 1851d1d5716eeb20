package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// classify returns nil for a pod that fencing does not select.
//
// It never reads the cache. A claim or a volume may just have been created again
// under its old name, and a pod that starts without a hold cannot be given one.
func (l Lookup) classify(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.Fencing, planned map[string]*corev1.PersistentVolumeClaim) (*fencing.Result, error) {
	if !fencing.Selects(settings, pod) {
		return nil, nil
	}
	result, err := fencing.Classify(pod, settings, withPlanned{storage.Through(ctx, l.Live), planned})
	return &result, err
}

// withPlanned adds the claims that a StatefulSet has yet to make.
type withPlanned struct {
	fencing.Storage
	planned map[string]*corev1.PersistentVolumeClaim
}

func (s withPlanned) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	claim, err := s.Storage.Claim(namespace, name)
	return cmp.Or(claim, s.planned[name]), err
}

// hasPoolClaim reports whether a pod has a claim of a pool's storage class. A
// claim that does not exist yet has no class.
func (l Lookup) hasPoolClaim(ctx context.Context, pod *corev1.Pod) (bool, error) {
	if len(l.PoolClasses) == 0 {
		return false, nil
	}
	cached := storage.Through(ctx, l.Cached)
	classes, err := cached.Classes()
	if err != nil {
		return false, fmt.Errorf("listing storage classes: %w", err)
	}
	for _, volume := range pod.Spec.Volumes {
		var claim *corev1.PersistentVolumeClaim
		if e := volume.Ephemeral; e != nil && e.VolumeClaimTemplate != nil {
			claim = &corev1.PersistentVolumeClaim{ObjectMeta: e.VolumeClaimTemplate.ObjectMeta, Spec: e.VolumeClaimTemplate.Spec}
		} else if named := volume.PersistentVolumeClaim; named != nil {
			if claim, err = cached.Claim(pod.Namespace, named.ClaimName); claim == nil {
				claim, err = storage.Through(ctx, l.Live).Claim(pod.Namespace, named.ClaimName)
			}
		}
		if err != nil {
			return false, fmt.Errorf("finding the storage class of volume %q: %w", volume.Name, err)
		}
		if claim != nil && slices.Contains(l.PoolClasses, claims.ClassOf(claim, classes)) {
			return true, nil
		}
	}
	return false, nil
}

// skippedImport returns an Import that a pod is about to run ahead of, or nil. old
// is the stored pod in an update. The cache alone never leads to a refusal.
func (l Lookup) skippedImport(ctx context.Context, pod, old *corev1.Pod) (*rules.Awaited, error) {
	if old != nil && !podintent.HasGate(old, v1alpha1.GateImport) {
		return nil, nil
	}
	// For a new pod that it could gate, the mutation has just asked the API server.
	if old == nil && pod.Spec.NodeName == "" {
		if awaited, err := awaitedBy(ctx, l.Cached, pod); awaited == nil {
			return nil, err
		}
	}
	return awaitedBy(ctx, l.Live, pod)
}

// awaitedBy returns an Import for which a pod lacks the gate, or nil.
func awaitedBy(ctx context.Context, reader client.Reader, pod *corev1.Pod) (*rules.Awaited, error) {
	// An Import's own pod would wait for itself.
	if podintent.HasGate(pod, v1alpha1.GateImport) || fencing.IsMover(pod) && pod.Labels[moverpod.LabelKind] == "Import" {
		return nil, nil
	}
	return firstOf(claims.OfPod(pod), func(claim string) (*rules.Awaited, error) {
		unfinished, err := unfinishedImports(ctx, reader, pod.Namespace, claim)
		if err != nil {
			return nil, fmt.Errorf("looking for Imports into claim %q: %w", claim, err)
		}
		if len(unfinished) == 0 {
			return nil, nil
		}
		return &rules.Awaited{Import: unfinished[0], Claim: claim}, nil
	})
}

// claimsAtOnce bounds the requests that one pod has under way for one kind.
const claimsAtOnce = 8

// firstOf returns what is found for the earliest of the claims, or nil. It asks about them together,
// as the API server holds each list for up to 100 ms, until it knows that its own cache is current.
func firstOf[T any](names []string, find func(claim string) (*T, error)) (*T, error) {
	found := make([]*T, len(names))
	var group errgroup.Group
	group.SetLimit(claimsAtOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			found[i], err = find(name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return cmp.Or(found...), nil
}

func unfinishedImports(ctx context.Context, reader client.Reader, namespace, name string) ([]string, error) {
	if !storage.CanName(name) {
		return nil, nil
	}
	var imports v1alpha1.ImportList
	err := reader.List(ctx, &imports, client.InNamespace(namespace), client.MatchingFields{claims.ImportsByClaim: name})
	if err != nil || len(imports.Items) == 0 {
		return nil, err
	}
	claim, err := storage.Through(ctx, reader).Claim(namespace, name)
	return claims.Unfinished(name, claim, imports.Items), err
}
