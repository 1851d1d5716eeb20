// Package kubelet stands in for the kubelets of a local cluster. It registers
// nodes, keeps them alive, and takes their pods through their life in the API.
// It runs no containers.
package kubelet

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	nodeIP        = "127.0.0.1"
	leaseSeconds  = 40
	renewInterval = 10 * time.Second
)

// Kubelet serves the nodes that were registered through it, and no others.
type Kubelet struct {
	client client.Client
	nodes  sync.Map // The set of node names.
}

// New adds a Kubelet to the manager, which runs it.
func New(mgr manager.Manager) (*Kubelet, error) {
	k := &Kubelet{client: mgr.GetClient()}
	err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			for name := range k.nodes.Range {
				if err := k.heartbeat(ctx, name.(string)); err != nil {
					mgr.GetLogger().Error(err, "Heartbeat failed", "node", name)
				}
			}
		}, renewInterval)
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return k, builder.ControllerManagedBy(mgr).Named("kubelet").For(&corev1.Pod{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).Complete(k)
}

// Register creates the node, Ready and roomy, and serves it from now on.
func (k *Kubelet) Register(ctx context.Context, node *corev1.Node) error {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("16"),
		corev1.ResourceMemory:           resource.MustParse("64Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
	node.Status = corev1.NodeStatus{
		Capacity:    capacity,
		Allocatable: capacity,
		Conditions:  healthyConditions(),
		Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP}},
		NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, KubeletVersion: "stand-in"},
	}
	// Before the node exists, so that no pod of it can be passed over.
	_, known := k.nodes.LoadOrStore(node.Name, struct{}{})
	if err := k.client.Create(ctx, node); err != nil {
		if !known {
			k.nodes.Delete(node.Name)
		}
		return fmt.Errorf("registering node %s: %w", node.Name, err)
	}
	return nil
}

// Forget stops serving a node, as if its kubelet had died.
func (k *Kubelet) Forget(name string) {
	k.nodes.Delete(name)
}

func (k *Kubelet) heartbeat(ctx context.Context, name string) error {
	node := &corev1.Node{}
	if err := k.client.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: name}}
	_, err := controllerutil.CreateOrPatch(ctx, k.client, lease, func() error {
		lease.Spec.HolderIdentity = &name
		lease.Spec.LeaseDurationSeconds = ptr.To[int32](leaseSeconds)
		lease.Spec.RenewTime = ptr.To(metav1.NowMicro())
		return controllerutil.SetOwnerReference(node, lease, k.client.Scheme())
	})
	if err != nil {
		return err
	}
	// After a stall, the control plane has given the node up. Conditions that a
	// test has set to True or False stay.
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown {
			node.Status.Conditions = healthyConditions()
			return k.client.Status().Update(ctx, node)
		}
	}
	return nil
}

func healthyConditions() []corev1.NodeCondition {
	now := metav1.Now()
	condition := func(t corev1.NodeConditionType, s corev1.ConditionStatus) corev1.NodeCondition {
		return corev1.NodeCondition{Type: t, Status: s, Reason: "StandInKubelet", LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return []corev1.NodeCondition{
		condition(corev1.NodeMemoryPressure, corev1.ConditionFalse),
		condition(corev1.NodeDiskPressure, corev1.ConditionFalse),
		condition(corev1.NodePIDPressure, corev1.ConditionFalse),
		condition(corev1.NodeReady, corev1.ConditionTrue),
	}
}
