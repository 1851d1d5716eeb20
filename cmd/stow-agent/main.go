// Command stow-agent reports one node's real disk use as its NodeDisk, and keeps
// its copies of Datasets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/agent"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/protocol/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	klog.Flush()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "stow-agent:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	o := agent.Options{PodName: os.Getenv("POD_NAME"), PodUID: os.Getenv("POD_UID")}
	flags := pflag.NewFlagSet("stow-agent", pflag.ContinueOnError)
	configFile := flags.String("config", "", "The AgentConfiguration file, which lists the pools.")
	flags.StringVar(&o.NodeName, "node-name", os.Getenv("NODE_NAME"), "This node's name. Defaults to $NODE_NAME.")
	flags.StringVar(&o.Namespace, "namespace", os.Getenv("POD_NAMESPACE"), "KubeStow's namespace. Defaults to $POD_NAMESPACE.")
	flags.StringVar(&o.HostRoot, "host-root", "/host", "The directory under which the node's paths are found.")
	kubeconfig := flags.String("kubeconfig", "", "A kubeconfig file. Without one, the pod's service account is used.")
	address := flags.String("metrics-bind-address", ":8080", `Where to serve /metrics, /healthz and /readyz. "0" serves nothing.`)
	flags.BoolVar(&o.KubeletSummary, "kubelet-summary", true, "Ask kubelet what each pod has written to the node pool.")
	flags.BoolVar(&o.KubeletInsecureTLS, "kubelet-insecure-tls", false, "Do not verify kubelet's certificate.")
	flags.DurationVar(&o.Checking.Interval, "dataset-check-interval", 24*time.Hour, "How often every byte of a Dataset's copy is read again.")
	checkRate := flags.String("dataset-check-rate", "32Mi", "The most bytes a second that the checks of all copies read together.")
	showVersion := flags.Bool("version", false, "Print the version and exit.")
	var logFlags flag.FlagSet
	klog.InitFlags(&logFlags)
	flags.AddGoFlag(logFlags.Lookup("v"))
	if err := flags.Parse(os.Args[1:]); err != nil {
		return err
	}
	switch {
	case *showVersion:
		fmt.Println("stow-agent", version.Version)
		return nil
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	case *configFile == "":
		return errors.New("--config is required")
	case o.NodeName == "":
		return errors.New("--node-name or $NODE_NAME is required")
	case o.Namespace == "":
		return errors.New("--namespace or $POD_NAMESPACE is required")
	case o.Checking.Interval < time.Second:
		return errors.New("--dataset-check-interval must be at least 1s")
	}

	var err error
	if o.Checking.Rate, err = config.ParseAmount(*checkRate); err != nil {
		return fmt.Errorf("--dataset-check-rate: %w", err)
	} else if o.Checking.Rate == 0 {
		return errors.New("--dataset-check-rate must be above zero")
	}
	if o.Pools, err = config.Load(*configFile); err != nil {
		return err
	}
	if o.API, err = loadAPIConfig(*kubeconfig); err != nil {
		return err
	}
	o.API.UserAgent = "stow-agent/" + version.Version
	a, err := agent.New(o)
	if err != nil {
		return err
	}
	if err := agent.Confine(o.HostRoot, o.Pools); err != nil {
		klog.InfoS("Only its mounts keep the agent from writing outside the pool data", "cause", err)
	} else {
		klog.InfoS("Landlock keeps the agent from writing outside the pool data")
	}
	if *address != "0" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
		if err != nil {
			return fmt.Errorf("--metrics-bind-address: %w", err)
		}
		server := &http.Server{Handler: a.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
		defer func() { _ = server.Close() }()
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				klog.ErrorS(err, "Stopped serving metrics and probes")
			}
		}()
	}
	klog.InfoS("Starting", "version", version.Version, "node", o.NodeName, "pools", len(o.Pools))
	a.Run(ctx)
	return nil
}

// loadAPIConfig never looks at $KUBECONFIG or ~/.kube, so that an agent started
// by hand cannot report a laptop's disk to whichever cluster is current.
func loadAPIConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		cfg, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("outside a pod, --kubeconfig is required: %w", err)
		}
		return cfg, nil
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	cfg, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	return cfg, nil
}
