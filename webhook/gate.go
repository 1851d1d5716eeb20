package webhook

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// claimIndex finds the cache's Imports by claimOfImport.
const claimIndex = "webhook.claimName"

func claimOfImport(im client.Object) []string {
	return []string{im.(*v1alpha1.Import).Spec.Target.ClaimName}
}

// awaitedImport is an Import that has yet to fill one of a pod's claims.
type awaitedImport struct{ name, claim string }

func isGated(pod *corev1.Pod) bool { return hasGate(pod, v1alpha1.GateImport) }

func hasGate(pod *corev1.Pod, name string) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
}

// isImporter reports whether a pod is an Import's own, which would wait for itself.
func isImporter(pod *corev1.Pod) bool {
	return fencing.IsMover(pod) && pod.Labels[moverpod.LabelKind] == "Import"
}

// awaited returns an Import that a pod must wait for, or nil. It always asks the API
// server: another replica may have admitted the Import a moment ago, and a gate cannot be added later.
func (l lookup) awaited(ctx context.Context, pod *corev1.Pod) (*awaitedImport, error) {
	return firstAwaited(pod, func(key client.ObjectKey) (*awaitedImport, error) {
		return readAwaited(ctx, l.live, claims.ImportsByClaim, key)
	})
}

// evaded returns an Import that a pod is about to run ahead of, or nil. old is
// the stored pod in an update. The cache alone never leads to a refusal.
func (l lookup) evaded(ctx context.Context, pod, old *corev1.Pod) (*awaitedImport, error) {
	if isGated(pod) || old != nil && !isGated(old) {
		return nil, nil
	}
	return firstAwaited(pod, func(key client.ObjectKey) (*awaitedImport, error) {
		// For a new pod that it could gate, the mutator has just taken that care.
		if old == nil && pod.Spec.NodeName == "" {
			if found, err := readAwaited(ctx, l.cached, claimIndex, key); found == nil {
				return nil, err
			}
		}
		return readAwaited(ctx, l.live, claims.ImportsByClaim, key)
	})
}

func firstAwaited(pod *corev1.Pod, read func(claim client.ObjectKey) (*awaitedImport, error)) (*awaitedImport, error) {
	if isImporter(pod) {
		return nil, nil
	}
	for _, name := range claims.OfPod(pod) {
		if !canName(name) {
			continue
		}
		found, err := read(client.ObjectKey{Namespace: pod.Namespace, Name: name})
		if err != nil {
			return nil, fmt.Errorf("looking for Imports into claim %q: %w", name, err)
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, nil
}

// readAwaited selects a claim's Imports by the field that the reader knows.
func readAwaited(ctx context.Context, reader client.Reader, field string, key client.ObjectKey) (*awaitedImport, error) {
	var imports v1alpha1.ImportList
	err := reader.List(ctx, &imports, client.InNamespace(key.Namespace), client.MatchingFields{field: key.Name}, client.UnsafeDisableDeepCopy)
	if err != nil || len(imports.Items) == 0 {
		return nil, err
	}
	claim := &corev1.PersistentVolumeClaim{}
	if err := reader.Get(ctx, key, claim, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		claim = nil
	} else if err != nil {
		return nil, err
	}
	if names := claims.Unfinished(key.Name, claim, imports.Items); len(names) > 0 {
		return &awaitedImport{names[0], key.Name}, nil
	}
	return nil, nil
}
