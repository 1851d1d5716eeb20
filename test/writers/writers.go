// Package writers watches a namespace for two pods that may write one claim at the
// same moment. It goes by the pods' own specs, and by none of KubeStow's decisions.
package writers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"
)

// Log has each overlap that was seen.
type Log struct {
	mu       sync.Mutex
	overlaps map[string]bool
}

// Overlaps describes them, in a fixed order.
func (l *Log) Overlaps() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.overlaps))
}

func (l *Log) note(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.overlaps[fmt.Sprintf(format, args...)] = true
}

// Watch sees every version of every pod until ctx ends. A watch that breaks is noted as an overlap.
func Watch(ctx context.Context, api kubernetes.Interface, namespace string) (*Log, error) {
	pods := api.CoreV1().Pods(namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	events, err := toolswatch.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return nil, err
	}
	l, writing := &Log{overlaps: map[string]bool{}}, map[string][]string{}
	see := func(pod *corev1.Pod, deleted bool) {
		if delete(writing, pod.Name); deleted {
			return
		}
		own := written(pod)
		for other, claims := range writing {
			if i := slices.IndexFunc(own, func(claim string) bool { return slices.Contains(claims, claim) }); i >= 0 {
				l.note("%s and %s on claim %s", min(pod.Name, other), max(pod.Name, other), own[i])
			}
		}
		writing[pod.Name] = own
	}
	for i := range list.Items {
		see(&list.Items[i], false)
	}
	go func() {
		for event := range events.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				see(pod, event.Type == watch.Deleted)
			} else if ctx.Err() == nil {
				l.note("the watch broke: %v", event.Object)
			}
		}
	}()
	return l, nil
}

// written counts a pod from when nothing gates it until its phase says that it has ended.
func written(pod *corev1.Pod) (claims []string) {
	if len(pod.Spec.SchedulingGates) > 0 || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		readOnly := slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && m.ReadOnly })
		if claim := volume.PersistentVolumeClaim; claim != nil && !claim.ReadOnly && !readOnly {
			claims = append(claims, claim.ClaimName)
		}
	}
	return claims
}
