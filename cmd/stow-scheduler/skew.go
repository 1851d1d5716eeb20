package main

import (
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	"kubestow.io/kubestow/plugins"
)

// fitToServer reaches the API server as upstream is about to: by the
// configuration file if there is one, else by the flags, else from within the pod.
func fitToServer(c *cobra.Command) error {
	flag := func(name string) string { return c.Flag(name).Value.String() }
	kubeconfig := flag("kubeconfig")
	if file := flag("config"); file != "" {
		config, err := options.LoadConfigFromFile(klog.Background(), file)
		if err != nil {
			return err
		}
		kubeconfig = config.ClientConnection.Kubeconfig
	}
	config, err := clientcmd.BuildConfigFromFlags(flag("master"), kubeconfig)
	if err != nil {
		return err
	}
	config.Timeout = 10 * time.Second
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	// On this signal upstream gives up its lease and exits, and kubelet starts it again.
	restart := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) }
	return plugins.FitToServer(c.Context(), api, utilfeature.DefaultMutableFeatureGate, restart)
}
