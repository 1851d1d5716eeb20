package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

const schedulerBinary = "stow-scheduler"

func (c *Cluster) newScheduler() (*Component, error) {
	w, err := c.chart.workload(schedulerBinary)
	if err != nil {
		return nil, err
	}
	port, err := c.ports.Reserve(controlplane.Loopback)
	if err != nil {
		return nil, err
	}
	address := process.Address(controlplane.Loopback, port)
	cert := c.state(schedulerBinary + "-serving")
	pair, err := c.controlPlane.ServingCert(schedulerBinary, controlplane.Loopback)
	if err != nil {
		return nil, err
	}
	if err := pair.Write(cert); err != nil {
		return nil, err
	}
	admin, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return nil, err
	}
	ready := func(ctx context.Context) error {
		_, err := process.Get(ctx, admin, "https://"+address+"/readyz")
		return err
	}
	return &Component{
		MetricsAddress: address,
		LogPath:        c.log(schedulerBinary),
		metricsURL:     "https://" + address + "/metrics",
		httpClient:     admin,
		prepare: func(ctx context.Context) (process.Spec, readyFunc, error) {
			local, err := c.localize(ctx, schedulerBinary, w, nil)
			if err != nil {
				return process.Spec{}, nil, err
			}
			local.setFlag("bind-address", controlplane.Loopback)
			local.setFlag("secure-port", strconv.Itoa(port))
			local.setFlag("tls-cert-file", cert+".crt")
			local.setFlag("tls-private-key-file", cert+".key")
			local.setFlag("authentication-kubeconfig", local.kubeconfig)
			local.setFlag("authorization-kubeconfig", local.kubeconfig)
			return local.Spec, ready, setSchedulerKubeconfig(local.flag("config"), local.kubeconfig)
		},
	}, nil
}

// setSchedulerKubeconfig edits the configuration file, as a scheduler that has one ignores --kubeconfig.
func setSchedulerKubeconfig(configPath, kubeconfig string) error {
	text, err := os.ReadFile(filepath.Clean(configPath))
	if err != nil {
		return fmt.Errorf("reading the scheduler's --config: %w", err)
	}
	var config unstructured.Unstructured
	if err := yaml.UnmarshalStrict(text, &config.Object); err != nil {
		return fmt.Errorf("%s: %w", configPath, err)
	}
	if err := unstructured.SetNestedField(config.Object, kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return err
	}
	if text, err = yaml.Marshal(config.Object); err != nil {
		return err
	}
	return os.WriteFile(configPath, text, 0o600)
}
