package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// cacheOptions keeps little of the kinds that a cluster has by the ten thousand.
func cacheOptions() (cache.Options, error) {
	isMover, moverErr := labels.Parse(moverpod.LabelKind)
	ofSync, syncErr := labels.Parse(v1alpha1.LabelSync)
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                   {Label: isMover, Transform: slim},
			&corev1.Service{}:               {Label: ofSync},
			&corev1.PersistentVolumeClaim{}: {Transform: slim},
			&corev1.PersistentVolume{}:      {Transform: slim},
		},
	}, errors.Join(moverErr, syncErr)
}

// slim keeps, of a mover pod, and of a claim or a volume that KubeStow has no part in, only
// the fields that are read. So patch what comes from the cache, and never update it.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Pod:
		moverrun.Slim(o)
	case *corev1.PersistentVolumeClaim:
		if claims.PopulatorOf(o) != "" {
			o.ManagedFields = nil
		} else if slimMetadata(&o.ObjectMeta) {
			o.Spec = corev1.PersistentVolumeClaimSpec{
				AccessModes: o.Spec.AccessModes, VolumeName: o.Spec.VolumeName, StorageClassName: o.Spec.StorageClassName, VolumeMode: o.Spec.VolumeMode,
			}
			o.Status = corev1.PersistentVolumeClaimStatus{Phase: o.Status.Phase}
		}
	case *corev1.PersistentVolume:
		if claims.HasTemporaryClaim(o) {
			o.ManagedFields = nil
		} else if slimMetadata(&o.ObjectMeta) {
			source, claim := slimSource(o.Spec.PersistentVolumeSource), o.Spec.ClaimRef
			o.Spec = shared(corev1.PersistentVolumeSpec{AccessModes: o.Spec.AccessModes, StorageClassName: o.Spec.StorageClassName, NodeAffinity: o.Spec.NodeAffinity})
			if o.Spec.PersistentVolumeSource = source; claim != nil {
				o.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
			}
			o.Status = corev1.PersistentVolumeStatus{Phase: o.Status.Phase}
		}
	}
	return object, nil
}

// volumeSpecs are recent slim ones, by their encoding. A cluster has few that differ: one for each class and topology.
var volumeSpecs = lru.New(1024)

// shared returns an equal spec whose parts other volumes point to as well. Nothing changes what is in a cache.
func shared(spec corev1.PersistentVolumeSpec) corev1.PersistentVolumeSpec {
	key, err := spec.Marshal()
	if err != nil {
		return spec
	}
	if known, ok := volumeSpecs.Get(string(key)); ok {
		return known.(corev1.PersistentVolumeSpec)
	}
	volumeSpecs.Add(string(key), spec)
	return spec
}

// slimSource keeps of a CSI volume only what says which storage it is.
func slimSource(source corev1.PersistentVolumeSource) corev1.PersistentVolumeSource {
	if whole := source.CSI; whole != nil {
		source.CSI = &corev1.CSIPersistentVolumeSource{Driver: whole.Driver, VolumeHandle: whole.VolumeHandle}
		if place := fencing.PlaceAttributes[whole.Driver]; place != nil {
			source.CSI.VolumeAttributes = maps.Clone(whole.VolumeAttributes)
			maps.DeleteFunc(source.CSI.VolumeAttributes, func(key, _ string) bool { return !slices.Contains(place, key) })
		}
	}
	return source
}

// slimMetadata reports whether KubeStow has no part in the object.
func slimMetadata(m *metav1.ObjectMeta) bool {
	m.ManagedFields = nil
	ours := func(key string) bool { return strings.Contains(key, v1alpha1.KeyPrefix) }
	keys := slices.Concat(slices.Collect(maps.Keys(m.Labels)), slices.Collect(maps.Keys(m.Annotations)), m.Finalizers)
	if slices.ContainsFunc(keys, ours) || slices.ContainsFunc(m.OwnerReferences, func(o metav1.OwnerReference) bool { return ours(o.APIVersion) }) {
		return false
	}
	class, hasClass := m.Annotations[corev1.BetaStorageClassAnnotation]
	owner := metav1.GetControllerOfNoCopy(m)
	m.Labels, m.Annotations, m.Finalizers, m.OwnerReferences = nil, nil, nil, nil
	// It is what makes a claim that of a pod's ephemeral volume.
	if owner != nil && owner.Kind == "Pod" {
		m.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	if hasClass {
		m.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: class}
	}
	return true
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(storage.AddIndexes(ctx, indexer), indexer.IndexField(ctx, &v1alpha1.Import{}, claims.ImportsByClaim, func(object client.Object) []string {
		return []string{object.(*v1alpha1.Import).Spec.Target.ClaimName}
	}))
}

// clientOptions sends reads of the most numerous kinds to the API server. Through
// the cache, a single Get would load every one in the cluster, whole, and would
// find no pod but a mover. To follow such a kind, use a watch.Cache.
func clientOptions() client.Options {
	return client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{
		&corev1.Pod{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{},
	}}}
}
