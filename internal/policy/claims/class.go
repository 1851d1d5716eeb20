package claims

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
)

// ClassOf returns the name of the storage class that a claim has or will be given, or "".
func ClassOf(claim *corev1.PersistentVolumeClaim, classes []storagev1.StorageClass) string {
	if volumehelpers.PersistentVolumeClaimHasClass(claim) || claim.Spec.VolumeName != "" {
		return volumehelpers.GetPersistentVolumeClaimClass(claim)
	}
	// Of several defaults, Kubernetes takes the newest, then the first by name.
	var chosen *storagev1.StorageClass
	for i := range classes {
		c := &classes[i]
		if IsDefault(c) && (chosen == nil || cmp.Or(chosen.CreationTimestamp.Compare(c.CreationTimestamp.Time), cmp.Compare(c.Name, chosen.Name)) < 0) {
			chosen = c
		}
	}
	if chosen == nil {
		return ""
	}
	return chosen.Name
}

// IsDefault reports whether a class is marked as a default. Several may be.
func IsDefault(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}
