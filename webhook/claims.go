package webhook

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/claims"
)

// hasClaimOf reports whether a pod has a claim of one of the storage classes.
// A claim that does not exist yet has no class.
func (l lookup) hasClaimOf(ctx context.Context, namespace string, pod *corev1.Pod, classes []string) (bool, error) {
	if len(classes) == 0 {
		return false, nil
	}
	for i := range pod.Spec.Volumes {
		class, err := l.volumeClass(ctx, namespace, &pod.Spec.Volumes[i])
		if err != nil {
			return false, fmt.Errorf("finding the storage class of volume %q: %w", pod.Spec.Volumes[i].Name, err)
		}
		if slices.Contains(classes, class) {
			return true, nil
		}
	}
	return false, nil
}

func (l lookup) volumeClass(ctx context.Context, namespace string, volume *corev1.Volume) (string, error) {
	var claim corev1.PersistentVolumeClaim
	switch {
	case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
		claim.ObjectMeta, claim.Spec = volume.Ephemeral.VolumeClaimTemplate.ObjectMeta, volume.Ephemeral.VolumeClaimTemplate.Spec
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		if !canName(name) {
			return "", nil
		}
		if err := l.get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim); err != nil {
			return "", client.IgnoreNotFound(err)
		}
	default:
		return "", nil
	}

	var classes storagev1.StorageClassList
	if !volumehelpers.PersistentVolumeClaimHasClass(&claim) {
		if err := l.cached.List(ctx, &classes, client.UnsafeDisableDeepCopy); err != nil {
			return "", err
		}
	}
	return claims.ClassOf(&claim, classes.Items), nil
}

// canName reports whether an object can have the name. Mutation comes before the
// API server's validation, which explains a bad name better than a failed read.
func canName(name string) bool {
	return len(validation.IsDNS1123Subdomain(name)) == 0
}
