package fencing

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/csi-translation-lib/plugins"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Classify gives each of a pod's volumes a class, and the pod a verdict, whether
// or not the settings select it. The pod's namespace must be set. It fails only
// if storage does.
func Classify(pod *corev1.Pod, settings *v1alpha1.Fencing, storage Storage) (Result, error) {
	shared := SharedVolumes(pod.Annotations)
	volumes := make([]Volume, len(pod.Spec.Volumes))
	for i := range pod.Spec.Volumes {
		spec := &pod.Spec.Volumes[i]
		b, err := resolve(pod, spec, storage)
		if err != nil {
			return Result{}, fmt.Errorf("classifying volume %q: %w", spec.Name, err)
		}
		v := Volume{Name: spec.Name, Claim: b.claim, PersistentVolume: b.volume, Driver: b.driver}
		if slices.Contains(shared, spec.Name) {
			v.Class, v.Reason = Harmless, "named in "+v1alpha1.AnnotationSharedVolumes
		} else {
			v.Class, v.Reason = b.classify(useOf(&pod.Spec, spec.Name), settings)
			v.Binding = b.binding
		}
		volumes[i] = v
	}
	return conclude(volumes, settings.EvictMixedVolumeTypes), nil
}

func (b backing) classify(u use, settings *v1alpha1.Fencing) (Class, string) {
	switch {
	case b.dataset:
		return Harmless, "the claim of Dataset " + b.claim
	case b.unresolved != "":
		return Unfenced, b.unresolved
	case b.medium == private:
		return Harmless, b.what + " ends with the pod"
	case b.inline && slices.Contains(settings.DatalessDrivers, b.driver):
		return Harmless, b.what + ", listed as holding no data"
	}
	what := b.what
	if b.driver != "" && b.class != "" {
		what += ", class " + b.class
	}
	readOnly, caveat := b.isReadOnly(u)
	listed := slices.ContainsFunc(settings.Fenced, b.matches)
	switch {
	case readOnly:
		return Harmless, what + ", read-only"
	// Before Fenced, as Safe would promise a failover that has nowhere to go.
	case b.node != "":
		return Pinned, what + ", tied to node " + b.node
	// Nothing asks the driver to take such a volume from one node before another gets it.
	case listed && b.manyWriters:
		return Unfenced, what + ", listed as fenced, but ReadWriteMany lets a lost node and the next write it together" + caveat
	case listed:
		return Fenced, what + ", listed as fenced"
	case b.driver != "":
		return Unfenced, what + ", not listed as fenced" + caveat
	default:
		return Unfenced, what + ", which nothing fences" + caveat
	}
}

func (b backing) matches(entry v1alpha1.FencedStorage) bool {
	return b.driver != "" && entry.Driver == b.driver && (len(entry.StorageClasses) == 0 || slices.Contains(entry.StorageClasses, b.class))
}

// isReadOnly reports whether the node does not mount the volume for writing. The
// caveat is for a volume that only looks read-only.
func (b backing) isReadOnly(u use) (readOnly bool, caveat string) {
	switch {
	case b.medium == unknown || !b.readOnly && !u.readOnly:
		return false, ""
	case u.privileged:
		return false, "; readOnly does not count, as a privileged container can mount it again for writing"
	case b.medium == tree && !u.recursive:
		return false, "; readOnly counts only with recursiveReadOnly: Enabled, or a type such as File, as a mount below it may be writable"
	case b.medium == files || b.medium == tree:
		return true, ""
	case b.medium == staged && b.inline && !manyNodes(b.modes):
		return false, "; readOnly does not count, as an inline volume has no many-node access mode; if nothing writes it, name it in " +
			v1alpha1.AnnotationSharedVolumes + ", or its driver in the Profile's fencing.datalessDrivers"
	case !b.readOnly:
		return false, "; the node mounts it for writing unless the volume itself has readOnly: true"
	// Migration turns any other set of modes into ReadWriteOnce.
	case b.driver == plugins.GCEPDDriverName && !slices.Equal(b.modes, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}):
		return false, "; readOnly counts only if the one access mode is ReadOnlyMany"
	case b.medium == staged && !manyNodes(b.modes):
		return false, "; readOnly counts only if the first access mode is ReadOnlyMany or ReadWriteMany"
	}
	return true, ""
}

// manyNodes looks at the first mode, as kubelet tells a CSI driver of no other.
func manyNodes(modes []corev1.PersistentVolumeAccessMode) bool {
	return len(modes) > 0 && (modes[0] == corev1.ReadOnlyMany || modes[0] == corev1.ReadWriteMany)
}
