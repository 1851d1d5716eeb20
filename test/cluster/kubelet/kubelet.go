// Package kubelet stands in for the kubelets of a local cluster. It registers
// nodes, keeps them alive, and takes their pods through their life in the API.
// It runs stow-mover containers as local processes, and only reports the others
// as running.
//
// A mover is not isolated. Instead, each argument, --flag=value and variable is
// rewritten if its whole value is a path in a mount, the termination message's
// path, a port to listen on, or a Service's address. Read-only mounts, security
// contexts, limits and probes have no effect, and restarts back off from 0.5 s to
// 8 s. To end another pod, a test sets its phase.
package kubelet

import (
	"context"
	"fmt"
	"net/netip"
	"runtime"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/test/cluster/process"
)

const (
	nodeIP        = "127.0.0.1"
	leaseSeconds  = 40
	renewInterval = 10 * time.Second
)

// Options say where things are on this machine.
type Options struct {
	// Mover is the program that runs for the command stow-mover.
	Mover string
	// HostPath turns a path on a node into one on this machine.
	HostPath func(node, path string) string
	// Root is kubelet's directory, as a path on a node.
	Root string
	// LogDir takes the containers' logs.
	LogDir string
	// ServiceCIDR is the range of cluster IPs.
	ServiceCIDR netip.Prefix
}

// Kubelet serves the nodes that were registered through it, and no others.
type Kubelet struct {
	opts   Options
	client client.Client
	// live is not cached, so a pod sees whatever was written before it was.
	live client.Reader
	// nodes tells, for each name, whether the node is lost.
	nodes sync.Map
	// missed is the set of the UIDs of pods that changed while their node was lost.
	missed sync.Map
	// beating is held during a heartbeat, so that none lands after Lose.
	beating sync.Mutex

	services *services
	ports    process.Ports
	// nowhere is an address that is ours, and where nothing listens.
	nowhere string

	mu        sync.Mutex
	sandboxes map[types.UID]*sandbox
}

// New adds a Kubelet to the manager, which runs it. Call Close once that has stopped.
func New(mgr manager.Manager, opts Options) (*Kubelet, error) {
	k := &Kubelet{opts: opts, client: mgr.GetClient(), live: mgr.GetAPIReader(), sandboxes: map[types.UID]*sandbox{}}
	k.services = newServices(k.backend)
	port, err := k.ports.Reserve(nodeIP)
	if err != nil {
		return nil, err
	}
	k.nowhere = process.Address(nodeIP, port)
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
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
	node.Status = corev1.NodeStatus{
		Capacity:    capacity(),
		Allocatable: capacity(),
		Conditions:  healthyConditions(),
		Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP}},
		NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, KubeletVersion: "stand-in"},
	}
	// Before the node exists, so that no pod of it can be passed over.
	_, known := k.nodes.LoadOrStore(node.Name, false)
	if err := k.client.Create(ctx, node); err != nil {
		if !known {
			k.nodes.Delete(node.Name)
		}
		return fmt.Errorf("registering node %s: %w", node.Name, err)
	}
	return nil
}

func capacity() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("16"),
		corev1.ResourceMemory:           resource.MustParse("64Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
}

// Forget stops serving a node and kills its processes, as if it had been switched off.
func (k *Kubelet) Forget(name string) {
	k.mu.Lock()
	k.nodes.Delete(name)
	k.mu.Unlock()
	for _, s := range k.find(func(s *sandbox) bool { return s.node == name }) {
		k.remove(s)
	}
}

// Close kills every process, and waits until they are gone.
func (k *Kubelet) Close() {
	for name := range k.nodes.Range {
		k.Forget(name.(string))
	}
	k.services.close()
	k.ports.Release()
}

// Lose cuts a node off. Its processes go on, but nothing more is started,
// stopped or reported there, and it sends no heartbeat.
func (k *Kubelet) Lose(name string) {
	k.beating.Lock()
	defer k.beating.Unlock()
	k.nodes.CompareAndSwap(name, false, true)
}

// Recover undoes Lose.
func (k *Kubelet) Recover(ctx context.Context, name string) error {
	k.nodes.CompareAndSwap(name, true, false)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return k.heartbeat(ctx, name) })
}

func (k *Kubelet) nodeState(name string) (ours, lost bool) {
	value, ours := k.nodes.Load(name)
	return ours, ours && value.(bool)
}

func (k *Kubelet) heartbeat(ctx context.Context, name string) error {
	k.beating.Lock()
	defer k.beating.Unlock()
	if _, lost := k.nodeState(name); lost {
		return nil
	}
	node := &corev1.Node{}
	if err := k.live.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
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
