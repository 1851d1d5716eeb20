package cluster

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	managerBinary = "stow-manager"
	webhookHost   = "localhost"
	// probeNamespace has opted in, and only ever sees dry runs.
	probeNamespace = "local-cluster-probe"
)

func (c *Cluster) newManager() (*Component, error) {
	w, err := c.chart.workload(managerBinary)
	if err != nil {
		return nil, err
	}
	var webhookPort, metricsPort, healthPort int
	for _, port := range []*int{&webhookPort, &metricsPort, &healthPort} {
		if *port, err = c.ports.Reserve(controlplane.Loopback); err != nil {
			return nil, err
		}
	}
	c.chart.redirectWebhooks(webhookHost + ":" + strconv.Itoa(webhookPort))
	metrics, health := process.Address(controlplane.Loopback, metricsPort), process.Address(controlplane.Loopback, healthPort)
	ready := func(ctx context.Context) error {
		if _, err := process.Get(ctx, plainHTTP, "http://"+health+"/readyz"); err != nil {
			return err
		}
		return c.probeWebhooks(ctx)
	}
	return &Component{
		MetricsAddress: metrics,
		LogPath:        c.log(managerBinary),
		metricsURL:     "http://" + metrics + "/metrics",
		httpClient:     plainHTTP,
		prepare: func(ctx context.Context) (process.Spec, readyFunc, error) {
			local, err := c.localize(ctx, managerBinary, w, nil)
			if err != nil {
				return process.Spec{}, nil, err
			}
			local.setFlag("kubeconfig", local.kubeconfig)
			local.setFlag("webhook-bind-address", process.Address(controlplane.Loopback, webhookPort))
			local.setFlag("metrics-bind-address", metrics)
			local.setFlag("health-probe-bind-address", health)
			local.setFlag("extra-dns-name", webhookHost)
			return local.Spec, ready, nil
		},
	}, nil
}

// probeWebhooks checks that the API server reaches and trusts the manager,
// which the manager's own readiness cannot tell. A pod with no disk need would be admitted without it.
func (c *Cluster) probeWebhooks(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: probeNamespace, Labels: map[string]string{v1alpha1.LabelProfile: v1alpha1.DefaultProfileName},
	}}
	if err := c.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "probe", Annotations: map[string]string{v1alpha1.AnnotationDisk: "1Mi"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "registry.k8s.io/pause:3.10"}}},
	}
	if err := c.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return fmt.Errorf("creating a pod through the webhooks: %w", err)
	}
	return nil
}
