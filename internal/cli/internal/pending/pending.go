// Package pending tells what a pod with no node is waiting for.
package pending

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// SchedulerAnswer is nil until a scheduler has tried the pod.
func SchedulerAnswer(pod *corev1.Pod) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulingGated {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// AwaitedImports returns those of a namespace's Imports that have yet to fill one of a pod's claims.
func AwaitedImports(pod *corev1.Pod, imports []v1alpha1.Import, storage fencing.Storage) (awaited []*v1alpha1.Import, err error) {
	for _, name := range claims.OfPod(pod) {
		claim, err := storage.Claim(pod.Namespace, name)
		if err != nil {
			return nil, err
		}
		unfinished := claims.Unfinished(name, claim, imports)
		for i := range imports {
			if slices.Contains(unfinished, imports[i].Name) {
				awaited = append(awaited, &imports[i])
			}
		}
	}
	return awaited, nil
}
