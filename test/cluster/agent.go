package cluster

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

const agentBinary = "stow-agent"

func (c *Cluster) newAgent(node string) (*Component, error) {
	w, err := c.chart.workload(agentBinary)
	if err != nil {
		return nil, err
	}
	port, err := c.ports.Reserve(controlplane.Loopback)
	if err != nil {
		return nil, err
	}
	name, metrics := agentBinary+"-"+node, process.Address(controlplane.Loopback, port)
	return &Component{
		MetricsAddress: metrics,
		LogPath:        c.log(name),
		metricsURL:     "http://" + metrics + "/metrics",
		httpClient:     plainHTTP,
		prepare: func(ctx context.Context) (process.Spec, readyFunc, error) {
			pod, err := c.daemonPod(ctx, w, node)
			if err != nil {
				return process.Spec{}, nil, err
			}
			local, err := c.localize(ctx, name, w, pod)
			if err != nil {
				return process.Spec{}, nil, err
			}
			local.setFlag("kubeconfig", local.kubeconfig)
			local.setFlag("host-root", c.hostPath(node, "/"))
			local.setFlag("metrics-bind-address", metrics)
			ready, err := c.reportsAgain(ctx, node)
			return local.Spec, ready, err
		},
	}, nil
}

// daemonPod waits for the DaemonSet's pod on a node. A token bound to it
// carries the node's name, as in a real cluster.
func (c *Cluster) daemonPod(ctx context.Context, w workload, node string) (pod *corev1.Pod, err error) {
	err = process.Poll(ctx, settleTimeout, func(ctx context.Context) error {
		pods := &corev1.PodList{}
		err := c.Client.List(ctx, pods, client.InNamespace(Namespace), client.MatchingLabels(w.template.Labels), client.MatchingFields{"spec.nodeName": node})
		if err != nil {
			return err
		}
		for i := range pods.Items {
			if pod = &pods.Items[i]; pod.DeletionTimestamp == nil {
				return nil
			}
		}
		return fmt.Errorf("the agent's DaemonSet has no pod on %s; see %s", node, c.log("kube-controller-manager"))
	})
	return pod, err
}

// reportsAgain returns a check that the node has a report newer than its present one.
func (c *Cluster) reportsAgain(ctx context.Context, node string) (readyFunc, error) {
	before := &v1alpha1.NodeDisk{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: node}, before); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		disk := &v1alpha1.NodeDisk{}
		if err := c.Client.Get(ctx, client.ObjectKey{Name: node}, disk); err != nil {
			return err
		}
		if disk.Status.Sequence == before.Status.Sequence {
			return errors.New("its NodeDisk has no new report")
		}
		return nil
	}, nil
}
