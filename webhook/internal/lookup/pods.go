package lookup

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/imported"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/podimport"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// PodsInTheWay returns those for which an Import would have to wait.
func (l Lookup) PodsInTheWay(ctx context.Context, namespace string, im *v1alpha1.Import) ([]corev1.Pod, error) {
	name := im.Spec.Target.ClaimName
	if !storage.CanName(name) {
		return nil, nil
	}
	claim, err := storage.Through(ctx, l.Live).Claim(namespace, name)
	if _, filled := claims.CompletionOf(claim, im.Name); err != nil || filled {
		return nil, err
	}
	var pods corev1.PodList
	if err := l.Live.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("looking for pods that use claim %q: %w", name, err)
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return !claims.DelaysImports(&pod) || fencing.IsMover(&pod) || !slices.Contains(claims.OfPod(&pod), name)
	}), nil
}

// Filled returns the content digests of what a workload's injected import has put in
// its volumes. One is empty for a volume that may be filled, and has no pod to tell.
func (l Lookup) Filled(ctx context.Context, first rules.Subject) (digests []string, err error) {
	pods, err := l.podsOf(ctx, first)
	if err != nil {
		return nil, fmt.Errorf("listing the workload's pods: %w", err)
	}
	var told bool
	for i := range pods {
		if data := imported.DataOf(&pods[i]); data.Digest != "" {
			digests = append(digests, data.Digest)
		}
		// A run on a filled volume succeeds at once, so one that fails or goes on has found none.
		told = told || imported.LastRun(&pods[i]) != nil || slices.ContainsFunc(pods[i].Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.Name == profile.ImportContainer && c.State.Running != nil
		})
	}
	if told {
		return digests, nil
	}
	if request, _ := podimport.Parse(first.Pod); request != nil && request.Volume.PersistentVolumeClaim != nil {
		claim, err := storage.Through(ctx, l.Live).Claim(first.Pod.Namespace, request.Volume.PersistentVolumeClaim.ClaimName)
		if err != nil || claim == nil || claim.Spec.VolumeName == "" {
			return nil, err
		}
	}
	return []string{""}, nil
}

// podsOf gives none for a CronJob, which has no selector.
func (l Lookup) podsOf(ctx context.Context, first rules.Subject) ([]corev1.Pod, error) {
	var labels *metav1.LabelSelector
	switch w := first.Workload.(type) {
	case *appsv1.StatefulSet:
		labels = w.Spec.Selector
	case *appsv1.Deployment:
		labels = w.Spec.Selector
	case *appsv1.DaemonSet:
		labels = w.Spec.Selector
	}
	selector, err := metav1.LabelSelectorAsSelector(labels)
	if labels == nil || err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = l.Live.List(ctx, &pods, client.InNamespace(first.Pod.Namespace), client.MatchingLabelsSelector{Selector: selector})
	return pods.Items, err
}
