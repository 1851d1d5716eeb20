package failover

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// shun does early what Kubernetes does for an unreachable node, as far as a replacement
// needs it: it must not be put on that node, nor wait for a webhook there.
func (p *pass) shun(ctx context.Context) error {
	node, err := p.confirm(ctx)
	if err != nil {
		return err
	}
	for i := range p.pods {
		if pod := &p.pods[i]; pod.Namespace == p.namespace && pod.Labels["app.kubernetes.io/component"] == "manager" {
			if err := p.setUnready(ctx, pod); client.IgnoreNotFound(err) != nil {
				log.FromContext(ctx).Error(err, "Cannot take a manager on a silent node out of its Service, so new pods may wait for it", "pod", pod.Name)
			}
		}
	}
	return p.setTaint(ctx, node, corev1.Taint{Key: failoverapi.TaintSilent, Value: p.node.Kubelet.Version, Effect: corev1.TaintEffectNoSchedule})
}

// setUnready needs no undoing, as a kubelet that returns restores the status of its pods.
func (p *pass) setUnready(ctx context.Context, pod *corev1.Pod) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, pod.UID)
	return p.persist(ctx, func() error {
		_, err := p.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

// liftTaint takes it off once it has done its work, whoever put it there.
func (p *pass) liftTaint(ctx context.Context) error {
	if !p.node.TaintIsSpent() {
		return nil
	}
	node, err := ask(ctx, p.controllers, p.api.CoreV1().Nodes().Get, p.node.Name)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if nodeloss.NodeOf(node) != p.node.Node {
		return reconcile.ErrStale
	}
	return p.setTaint(ctx, node)
}

// setTaint replaces ours on that version of the node.
func (p *pass) setTaint(ctx context.Context, node *corev1.Node, ours ...corev1.Taint) error {
	others := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == failoverapi.TaintSilent })
	// Taints always marshal.
	taints, _ := json.Marshal(append(others, ours...))
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"taints":%s}}`, node.ResourceVersion, taints)
	err := p.persist(ctx, func() error {
		_, err := p.api.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return reconcile.ErrStale
	case err != nil:
		return fmt.Errorf("changing the taint %s of node %s: %w", failoverapi.TaintSilent, node.Name, err)
	}
	log.FromContext(ctx).Info("Changed a node's taint", "node", node.Name, "taint", failoverapi.TaintSilent, "set", len(ours) > 0)
	return nil
}
