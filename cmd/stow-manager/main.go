// Command stow-manager runs KubeStow's controllers and admission webhooks.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"kubestow.io/kubestow/internal/controller"
	"kubestow.io/kubestow/internal/protocol/version"
	"kubestow.io/kubestow/webhook"
)

// gcPercent is low because the heap is mostly caches that seldom change, and Go's
// default would keep as much again for garbage. Unlike a memory limit, a
// percentage costs no more CPU in a cluster that is larger than was planned for.
const gcPercent = 40

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	var options controller.Options
	var webhooks webhook.Server
	command := &cobra.Command{
		Use:           "stow-manager",
		Short:         "Run KubeStow's controllers and admission webhooks",
		Version:       version.Version,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(*cobra.Command, []string) error {
			log.SetLogger(klog.Background())
			return run(signals.SetupSignalHandler(), &options, &webhooks)
		},
	}
	options.AddFlags(command.Flags())
	webhooks.AddFlags(command.Flags())

	borrowed := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(borrowed)
	config.RegisterFlags(borrowed)
	command.Flags().AddGoFlag(borrowed.Lookup("v"))
	command.Flags().AddGoFlag(borrowed.Lookup(config.KubeconfigFlagName))

	err := command.Execute()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "stow-manager:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options *controller.Options, webhooks *webhook.Server) error {
	base, err := webhooks.ManagerOptions(options.Namespace())
	if err != nil {
		return err
	}
	mgr, err := controller.NewManager(ctx, options, base)
	if err != nil {
		return err
	}
	if err := webhooks.Register(ctx, mgr, options.Namespace(), options.MoverImage()); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
