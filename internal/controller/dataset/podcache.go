package dataset

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// watchLinger is how long pods are followed after the last pass that asked about them.
const watchLinger = 5 * time.Minute

// podCache follows pods only while some wait for a Dataset, as most of the time none does.
type podCache struct {
	// ctx ends with the manager's leadership.
	ctx  context.Context
	pods cache.Getter

	mu sync.Mutex
	// watches are by namespace. That of all namespaces keeps only what pods take of their nodes.
	watches map[string]*podWatch
}

type podWatch struct {
	*watch.Cache[podItem]
	idle *time.Timer
}

// podItem is zero for a pod that is about to make room: one that is being deleted, or a Dataset's mover.
type podItem struct {
	// node is where it is, or where the scheduler is making room for it.
	node    string
	usage   binding.Usage
	promise []podintent.PoolBytes
	// outline has what decides its node if it has none, and else what other pods' rules ask about.
	outline *corev1.Pod
}

func usageItem(pod *corev1.Pod, _ podItem) podItem {
	if pod.DeletionTimestamp != nil || pod.Labels[moverpod.LabelKind] == kind {
		return podItem{}
	}
	item := podItem{node: pod.Spec.NodeName, usage: binding.UsageOf(pod), promise: promiseOf(pod)}
	if item.node == "" {
		item.node = pod.Status.NominatedNodeName
	}
	return item
}

func outlineItem(pod *corev1.Pod, previous podItem) podItem {
	item := usageItem(pod, previous)
	if item.usage == nil {
		return item
	}
	item.outline = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences, CreationTimestamp: pod.CreationTimestamp,
	}}
	if item.node == "" && len(claims.OfPod(pod)) > 0 {
		item.outline.Annotations = pod.Annotations
		item.outline.Spec = corev1.PodSpec{
			NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations,
			TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints, SchedulerName: pod.Spec.SchedulerName,
		}
	}
	return item
}

// read returns the pods of a namespace, or of all, that have not ended.
func (c *podCache) read(ctx context.Context, namespace string) (watch.Items[podItem], error) {
	return c.watchOf(namespace).Read(ctx)
}

func (c *podCache) watchOf(namespace string) *podWatch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[namespace]; w != nil && w.idle.Stop() {
		w.idle.Reset(watchLinger)
		return w
	}
	unfinished := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)), fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))
	source := watch.Source[*corev1.Pod, podItem]{Client: cache.NewListWatchFromClient(c.pods, "pods", namespace, unfinished), Transform: outlineItem}
	if namespace == metav1.NamespaceAll {
		source.Transform = usageItem
	}
	w := &podWatch{Cache: watch.Start(c.ctx, source)}
	w.idle = time.AfterFunc(watchLinger, func() {
		w.Stop()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.watches[namespace] == w {
			delete(c.watches, namespace)
		}
	})
	c.watches[namespace] = w
	return w
}
