package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
)

// DataPool is the pool that contains volumes.
const DataPool = "data"

// NodeSpec describes a node to add.
type NodeSpec struct {
	Name string
	// Labels are in addition to the hostname and OS labels.
	Labels map[string]string
	Taints []corev1.Taint
	// NoAgent leaves the node's NodeDisk to the caller.
	NoAgent bool
}

// DefaultNodes are node-1 to node-6, two in each of zone-a, zone-b and zone-c.
func DefaultNodes() []NodeSpec {
	var nodes []NodeSpec
	for i := range 6 {
		nodes = append(nodes, NodeSpec{
			Name:   fmt.Sprintf("node-%d", i+1),
			Labels: map[string]string{corev1.LabelTopologyZone: fmt.Sprintf("zone-%c", 'a'+i/2)},
		})
	}
	return nodes
}

// Node is a node of the cluster.
type Node struct {
	Name string
	// Agent is nil on a node with NoAgent.
	Agent *Component

	cluster *Cluster
}

// AddNode returns once the node takes pods and its agent, if any, has reported.
func (c *Cluster) AddNode(ctx context.Context, spec NodeSpec) (*Node, error) {
	node := &Node{Name: spec.Name, cluster: c}
	if !spec.NoAgent {
		var err error
		if node.Agent, err = c.newAgent(spec.Name); err != nil {
			return nil, err
		}
	}
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: spec.Name, Labels: map[string]string{corev1.LabelHostname: spec.Name, corev1.LabelOSStable: "linux"}},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(spec.Taints)},
	}
	maps.Copy(object.Labels, spec.Labels)
	// The API server refuses a name that is taken or is no safe directory name.
	if err := c.kubelet.Register(ctx, object); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.nodes[node.Name] = node
	c.mu.Unlock()
	if err := node.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("adding node %s: %w", node.Name, err), node.Remove(context.WithoutCancel(ctx)))
	}
	return node, nil
}

func (n *Node) start(ctx context.Context) error {
	for _, pool := range []string{v1alpha1.NodePool, DataPool} {
		if err := os.MkdirAll(n.PoolDir(pool), 0o750); err != nil {
			return err
		}
	}
	err := process.Poll(ctx, settleTimeout, func(ctx context.Context) error {
		node := &corev1.Node{}
		if err := n.cluster.Client.Get(ctx, client.ObjectKey{Name: n.Name}, node); err != nil {
			return err
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
				return fmt.Errorf("it still has the taint %s", taint.Key)
			}
		}
		return nil
	})
	if err != nil || n.Agent == nil {
		return err
	}
	return n.Agent.Start(ctx)
}

// PoolDir is the directory on this machine that contains one of the node's pools.
func (n *Node) PoolDir(pool string) string {
	return n.cluster.hostPath(n.Name, poolPath(pool))
}

// Lose cuts the node off. Its movers go on running, but nothing is started,
// stopped or reported there, and its agent is down. Kubernetes notices after
// about a minute; MarkUnreachable saves that wait.
func (n *Node) Lose() {
	n.cluster.kubelet.Lose(n.Name)
	if n.Agent != nil {
		n.Agent.Kill()
	}
}

// MarkUnreachable sets a lost node's conditions to Unknown, as Kubernetes would in time.
func (n *Node) MarkUnreachable(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node := &corev1.Node{}
		if err := n.cluster.Client.Get(ctx, client.ObjectKey{Name: n.Name}, node); err != nil {
			return err
		}
		for i := range node.Status.Conditions {
			c := &node.Status.Conditions[i]
			c.Status, c.Reason, c.LastTransitionTime = corev1.ConditionUnknown, "NodeStatusUnknown", metav1.Now()
		}
		return n.cluster.Client.Status().Update(ctx, node)
	})
}

// Recover undoes Lose, and returns once the node takes pods and its agent has reported.
func (n *Node) Recover(ctx context.Context) error {
	if err := n.cluster.kubelet.Recover(ctx, n.Name); err != nil {
		return err
	}
	return n.start(ctx)
}

// Remove deletes the node with its agent, pods, NodeDisk and files.
func (n *Node) Remove(ctx context.Context) error {
	c := n.cluster
	if n.Agent != nil {
		n.Agent.Kill()
	}
	c.kubelet.Forget(n.Name)
	c.mu.Lock()
	delete(c.nodes, n.Name)
	c.mu.Unlock()

	meta := metav1.ObjectMeta{Name: n.Name}
	pods := &corev1.PodList{}
	errs := []error{
		client.IgnoreNotFound(c.Client.Delete(ctx, &corev1.Node{ObjectMeta: meta})),
		client.IgnoreNotFound(c.Client.Delete(ctx, &v1alpha1.NodeDisk{ObjectMeta: meta})),
		os.RemoveAll(c.hostPath(n.Name, "/")),
		c.Client.List(ctx, pods, client.MatchingFields{"spec.nodeName": n.Name}),
	}
	// Kubernetes would collect them too, but only after a minute.
	for i := range pods.Items {
		// The machine is gone with its Node, and a held pod stays until someone says so.
		errs = append(errs, client.IgnoreNotFound(c.Client.Status().Patch(ctx, &pods.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`)))))
		errs = append(errs, client.IgnoreNotFound(c.Client.Delete(ctx, &pods.Items[i], client.GracePeriodSeconds(0))))
	}
	return errors.Join(errs...)
}

// poolPath is a pool's path on a node, as values.yaml has it.
func poolPath(pool string) string {
	if pool == v1alpha1.NodePool {
		return "/kubelet"
	}
	return "/" + pool
}

// hostPath turns a path on a node into one on this machine.
func (c *Cluster) hostPath(node, path string) string {
	return filepath.Join(c.Dir, "nodes", filepath.Join("/", node, path))
}
