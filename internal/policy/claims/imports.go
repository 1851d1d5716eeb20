// Package claims decides which class a claim has, and what its Imports mean for those who would use it.
package claims

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// ImportsByClaim is the field by which to list a claim's Imports. The manager's
// cache has it as an index, and the API server as a field selector.
const ImportsByClaim = "spec.target.claimName"

// CompletionOf reports whether the named Import has filled the claim, which may be nil.
func CompletionOf(claim *corev1.PersistentVolumeClaim, importName string) (claimmark.Completion, bool) {
	// A completion of another release is none that this one can vouch for.
	c, filled, _ := claimmark.ReadCompletion(claim, importName)
	return c, filled
}

// Doubtful reports a completion that is unreadable or another claim's,
// as after a restore from a backup. The volume may then contain an application's data.
func Doubtful(claim *corev1.PersistentVolumeClaim, importName string) bool {
	_, present := claim.Annotations[claimmark.CompletionKey(importName)]
	_, finished := CompletionOf(claim, importName)
	return present && !finished
}

// Unfinished returns the sorted names of those Imports that have yet to fill the
// named claim. claim is nil if it does not exist. One that has given up is
// unfinished too, and one that is being deleted is not.
func Unfinished(claimName string, claim *corev1.PersistentVolumeClaim, imports []v1alpha1.Import) []string {
	var names []string
	for i := range imports {
		if im := &imports[i]; im.Spec.Target.ClaimName == claimName && im.DeletionTimestamp == nil {
			if _, finished := CompletionOf(claim, im.Name); !finished {
				names = append(names, im.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// OfPod returns the sorted names of the claims that a pod mounts. Those of its
// ephemeral volumes are among them once the pod has a name.
func OfPod(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil && pod.Name != "":
			names = append(names, pod.Name+"-"+v.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// DelaysImports reports whether a pod has its claims or may get them at any moment, so that
// their Imports must wait. The gate for fencing does not count, as a mover has to make way for that pod.
func DelaysImports(pod *corev1.Pod) bool {
	gated := slices.ContainsFunc(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name != v1alpha1.GateFencing })
	return !gated && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Writable reports whether a mover may write to a claim: it is neither read-only nor a Dataset's.
func Writable(claim *corev1.PersistentVolumeClaim) bool {
	writes := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany }
	isDataset := func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Dataset" && strings.HasPrefix(owner.APIVersion, v1alpha1.KeyPrefix)
	}
	return slices.ContainsFunc(claim.Spec.AccessModes, writes) && !slices.ContainsFunc(claim.OwnerReferences, isDataset)
}

// IsBlock reports whether a claim is a raw device.
func IsBlock(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeMode != nil && *claim.Spec.VolumeMode == corev1.PersistentVolumeBlock
}
