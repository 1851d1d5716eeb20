package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// AnnotationHoldTermination, with any value, keeps a deleted pod running until
// the annotation is removed, like a container that is slow to stop.
const AnnotationHoldTermination = "local-cluster.test/hold-termination"

// Reconcile takes a pod one step further. It writes status only to start and to
// stop a pod, and only over the version it has read, so whatever else a test
// puts there stays.
func (k *Kubelet) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	err := k.client.Get(ctx, req.NamespacedName, pod)
	if err == nil {
		err = k.advance(ctx, pod)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		err = nil // The change that we missed is on its way.
	}
	return reconcile.Result{}, err
}

func (k *Kubelet) advance(ctx context.Context, pod *corev1.Pod) error {
	if _, ours := k.nodes.Load(pod.Spec.NodeName); !ours {
		return nil
	}
	_, held := pod.Annotations[AnnotationHoldTermination]
	stopping := pod.DeletionTimestamp != nil && !held
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	switch {
	case stopping && ended:
		return k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case stopping:
		// As a real kubelet does, report the end before removing the pod.
		markStopped(pod, metav1.Now())
	case pod.Status.Phase == corev1.PodPending:
		markRunning(pod, metav1.Now())
	default:
		return nil
	}
	return k.client.Status().Update(ctx, pod)
}
