package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KillPod sends SIGKILL to a pod's processes, also on a lost node, and waits
// until they are gone. It fails if none is running.
func (c *Cluster) KillPod(pod *corev1.Pod) error {
	return c.kubelet.Kill(pod)
}

// PodIsRunning reports whether the pod has a process, whatever the API says of it.
func (c *Cluster) PodIsRunning(pod *corev1.Pod) bool {
	return c.kubelet.Running(pod)
}

// PodLog is the file that has a mover container's output. It spans restarts
// and pods of the same name, and outlives them.
func (c *Cluster) PodLog(pod *corev1.Pod, container string) string {
	return c.kubelet.LogPath(client.ObjectKeyFromObject(pod), container)
}

// ClaimDir is the directory of a bound claim whose volume is on exactly one node.
func (c *Cluster) ClaimDir(ctx context.Context, namespace, name string) (string, error) {
	pv, err := c.kubelet.BoundVolume(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	nodes := &corev1.NodeList{}
	if err := c.Client.List(ctx, nodes); err != nil {
		return "", err
	}
	var holders []string
	for _, node := range nodes.Items {
		if volume.CheckNodeAffinity(pv, node.Labels) == nil {
			holders = append(holders, node.Name)
		}
	}
	if len(holders) != 1 {
		return "", fmt.Errorf("claim %s fits the nodes %v; use Node.ClaimDir", name, holders)
	}
	return c.kubelet.VolumeDir(holders[0], pv)
}

// ClaimDir is the directory that a pod on this node would get for a bound claim. It may not exist.
func (n *Node) ClaimDir(ctx context.Context, namespace, name string) (string, error) {
	pv, err := n.cluster.kubelet.BoundVolume(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	return n.cluster.kubelet.VolumeDir(n.Name, pv)
}
