package fencing

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
)

// Storage finds the objects behind a pod's claims. One that does not exist is nil, with no error.
type Storage interface {
	Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error)
	Volume(name string) (*corev1.PersistentVolume, error)
	Classes() ([]storagev1.StorageClass, error)
}

// A backing is a volume, followed as far as its storage.
type backing struct {
	source
	claim, volume, class string
	modes                []corev1.PersistentVolumeAccessMode
	// manyWriters is set if the claim or its volume has ReadWriteMany among its modes.
	manyWriters bool
	// inline is true for a volume with no claim.
	inline bool
	// node is the only one that can reach the storage, if there is such a one.
	node    string
	dataset bool
	binding Binding
	// unresolved says why the storage is not known.
	unresolved string
}

func resolve(pod *corev1.Pod, volume *corev1.Volume, storage Storage) (backing, error) {
	switch {
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		claim, err := storage.Claim(pod.Namespace, name)
		if err != nil || claim == nil {
			return backing{claim: name, binding: BindsFirst, unresolved: fmt.Sprintf("claim %s was not found", name)}, err
		}
		// No pod is scheduled with such a claim, so this one will get whatever next has the name.
		if claim.DeletionTimestamp != nil && pod.Spec.NodeName == "" {
			return backing{claim: name, binding: BindsFirst, unresolved: fmt.Sprintf("claim %s is being deleted", name)}, nil
		}
		b, err := resolveClaim(claim, storage)
		b.readOnly = volume.PersistentVolumeClaim.ReadOnly
		return b, err
	case volume.Ephemeral != nil:
		// No other pod has this claim, whatever it binds to.
		b, err := resolveEphemeral(pod, volume, storage)
		b.binding = Settled
		return b, err
	}
	b := backing{source: inlineSource(&volume.VolumeSource), inline: true}
	// Migration gives these two that mode if they are readOnly, and every other ReadWriteOnce.
	if volume.GCEPersistentDisk != nil || volume.PortworxVolume != nil {
		b.modes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
	}
	return b, nil
}

// resolveEphemeral goes by the template until the pod has its own claim.
func resolveEphemeral(pod *corev1.Pod, volume *corev1.Volume, storage Storage) (backing, error) {
	if pod.UID != "" {
		claim, err := storage.Claim(pod.Namespace, ephemeral.VolumeClaimName(pod, volume))
		if err != nil {
			return backing{}, err
		}
		if claim != nil && ephemeral.VolumeIsForPod(pod, claim) == nil {
			return resolveClaim(claim, storage)
		}
	}
	template := volume.Ephemeral.VolumeClaimTemplate
	if template == nil {
		return backing{unresolved: "the ephemeral volume has no claim template"}, nil
	}
	claim := &corev1.PersistentVolumeClaim{Spec: template.Spec}
	claim.Annotations = template.Annotations
	return resolveClaim(claim, storage)
}

func resolveClaim(claim *corev1.PersistentVolumeClaim, storage Storage) (backing, error) {
	b := backing{claim: claim.Name, modes: claim.Spec.AccessModes, dataset: isDatasetClaim(claim)}
	b.manyWriters = slices.Contains(b.modes, corev1.ReadWriteMany)
	subject := "claim " + claim.Name
	if claim.Name == "" {
		subject = "the ephemeral claim"
	}
	if b.dataset {
		return b, nil
	}
	b.binding = BindsFirst
	if name := claim.Spec.VolumeName; name != "" {
		volume, err := storage.Volume(name)
		if err != nil || volume == nil {
			b.unresolved = fmt.Sprintf("PersistentVolume %s of %s was not found", name, subject)
			return b, err
		}
		b.source, b.volume, b.modes = persistentSource(&volume.Spec.PersistentVolumeSource), name, volume.Spec.AccessModes
		b.class, b.node, b.binding = volumehelpers.GetPersistentVolumeClass(volume), onlyNode(volume.Spec.NodeAffinity), Settled
		b.manyWriters = b.manyWriters || slices.Contains(b.modes, corev1.ReadWriteMany)
		return b, nil
	}

	classes, err := storage.Classes()
	if err != nil {
		return b, err
	}
	if b.class = claims.ClassOf(claim, classes); b.class == "" {
		b.unresolved = subject + " is unbound and has no storage class"
		return b, nil
	}
	for i := range classes {
		if classes[i].Name != b.class {
			continue
		}
		if mode := classes[i].VolumeBindingMode; mode != nil && *mode == storagev1.VolumeBindingWaitForFirstConsumer {
			b.binding = BindsWithPod
		}
		if b.source = provisionedSource(classes[i].Provisioner); b.medium == unknown {
			b.unresolved = fmt.Sprintf("%s is unbound, and the %s of storage class %s does not tell its type", subject, b.what, b.class)
		}
		return b, nil
	}
	b.unresolved = fmt.Sprintf("%s is unbound, and its storage class %s was not found", subject, b.class)
	return b, nil
}

// isDatasetClaim is false for the claim through which a Dataset's copies are written.
func isDatasetClaim(claim *corev1.PersistentVolumeClaim) bool {
	for _, owner := range claim.OwnerReferences {
		if owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "Dataset" && owner.Name == claim.Name {
			return true
		}
	}
	return false
}
