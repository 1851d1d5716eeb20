package lookup

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/synclocks"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/synclock"
)

// skippedLock says why a pod that lacks the gate would have to wait, if it would. old
// is the stored pod in an update. The cache alone never leads to a refusal.
func (l Lookup) skippedLock(ctx context.Context, pod, old *corev1.Pod) (string, error) {
	if old != nil && !podintent.HasGate(old, v1alpha1.GateSync) {
		return "", nil
	}
	// For a new pod that it could gate, the mutation has just asked the API server.
	if old == nil && pod.Spec.NodeName == "" {
		if lock, err := findLock(ctx, l.Cached, l.Cached, pod, synclock.Lock.Applies); lock == nil {
			return "", err
		}
	}
	lock, err := findLock(ctx, l.Live, l.Live, pod, func(lock synclock.Lock) bool { return lock.Why() != "" })
	if lock == nil {
		return "", err
	}
	return lock.Why(), nil
}

// findLock returns the first wanted lock for which a pod lacks the gate, or nil.
func findLock(ctx context.Context, reader, ofPods client.Reader, pod *corev1.Pod, wanted func(synclock.Lock) bool) (*synclock.Lock, error) {
	if podintent.HasGate(pod, v1alpha1.GateSync) {
		return nil, nil
	}
	return firstOf(synclock.Guarded(pod), func(claim string) (*synclock.Lock, error) {
		lock, err := synclocks.Read(ctx, reader, ofPods, pod.Namespace, claim)
		if err != nil || !wanted(lock) {
			return nil, err
		}
		return &lock, nil
	})
}
