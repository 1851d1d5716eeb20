package dataset

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/fencing"
)

const (
	// admissionLag lets every API server hear of a Dataset, and store the pods
	// that it had admitted before. Up to a second of it is lost to rounding.
	admissionLag = 3 * time.Second
	podsPerPage  = 500
)

// checkConsumers returns nil if the consumers' claim may be given its volume.
// Admission keeps new pods from writing it, but cannot correct older ones, and
// runc 1.2 and later lift the volume's own ro for them. As no single pod can be
// made to wait once it exists, the claim is.
func (r *reconciler) checkConsumers(ctx context.Context, ds *v1alpha1.Dataset, claim *corev1.PersistentVolumeClaim) error {
	left := time.Until(claim.CreationTimestamp.Add(admissionLag))
	unguarded := slices.ContainsFunc(ds.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == reasonClaimExists })
	if left > 0 || unguarded {
		return reconcile.Waiting(reasonClaimPending, "claim %s is not bound yet", claim.Name).After(max(left, batchDelay))
	}
	var writers []string
	for next := ""; ; {
		var page corev1.PodList
		if err := r.Live.List(ctx, &page, client.InNamespace(ds.Namespace), client.Limit(podsPerPage), client.Continue(next)); err != nil {
			return fmt.Errorf("listing the namespace's pods: %w", err)
		}
		for i := range page.Items {
			if pod := &page.Items[i]; canWrite(pod, claim.Name) || ds.Spec.Source.Dataset != nil && hasWritableVolume(pod, claim.Name) {
				writers = append(writers, pod.Name)
			}
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	if len(writers) == 0 {
		return nil
	}
	return reconcile.Stalled(reasonWritableConsumer,
		"claim %s is withheld, as %d older pod(s) could change the copies: delete pod %s, and create it again with readOnly: true beside its claimName",
		claim.Name, len(writers), writers[0]).After(foreignRecheck)
}

// hasWritableVolume is the stricter test for another namespace's copies: an ephemeral container could yet mount such a volume.
func hasWritableVolume(pod *corev1.Pod, claim string) bool {
	return !fencing.HasEnded(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim && !v.PersistentVolumeClaim.ReadOnly
	})
}

// canWrite reports whether a container that may yet run has a writable mount of the claim.
func canWrite(pod *corev1.Pod, claim string) bool {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return false
	}
	var mounts []corev1.VolumeMount
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		mounts = append(mounts, c.VolumeMounts...)
	}
	for _, c := range pod.Spec.EphemeralContainers {
		mounts = append(mounts, c.VolumeMounts...)
	}
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		source := v.PersistentVolumeClaim
		return source != nil && source.ClaimName == claim && !source.ReadOnly &&
			slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly })
	})
}
