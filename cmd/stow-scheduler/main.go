// Command stow-scheduler is kube-scheduler with the ReplicaSpread and
// DiskHeadroom plugins.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/cli"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/component-base/metrics/legacyregistry"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/protocol/version"
	"kubestow.io/kubestow/plugins"
	"kubestow.io/kubestow/plugins/placeholder"
	"kubestow.io/kubestow/plugins/shortlist"
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(plugins.GCPercent)
	}
	ctrllog.SetLogger(klog.NewKlogr())
	plugins.RegisterConfig()

	// Upstream's own command takes the same flags, but never gives out the scheduler that it makes.
	o := options.NewOptions()
	placeholderImage := o.Flags.FlagSet("autoscalers").String("placeholder-image", "",
		"KubeStow's image, for the pods that ask an autoscaler for a node. Without it, none is asked for.")
	command := &cobra.Command{
		Use: "stow-scheduler",
		Long: "stow-scheduler " + version.Version + " is kube-scheduler with KubeStow's ReplicaSpread and DiskHeadroom plugins.\n" +
			"It runs beside the stock scheduler and places the pods that have schedulerName: kubestow.",
		Args:    cobra.NoArgs,
		PreRunE: func(c *cobra.Command, _ []string) error { return prepare(c, o) },
		RunE:    func(*cobra.Command, []string) error { return run(o, *placeholderImage) },
	}
	global := o.Flags.FlagSet("global")
	globalflag.AddGlobalFlags(global, command.Use, logs.SkipLoggingConfigurationFlags())
	verflag.AddFlags(global)
	for _, group := range o.Flags.Order {
		command.Flags().AddFlagSet(o.Flags.FlagSet(group))
	}
	cliflag.SetUsageAndHelpFunc(command, *o.Flags, 0)
	os.Exit(cli.Run(command))
}

// prepare settles the features and the logging, which are global.
func prepare(c *cobra.Command, o *options.Options) error {
	if c.Flag("version").Value.String() == "true" {
		fmt.Println("stow-scheduler version", version.Version)
	}
	verflag.PrintAndExitIfRequested()
	if err := o.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	if err := logsapi.ValidateAndApply(o.Logs, utilfeature.DefaultFeatureGate); err != nil {
		return err
	}
	cliflag.PrintFlags(c.Flags())
	if o.WriteConfigTo != "" {
		return nil
	}
	return fitToServer(c)
}

func run(o *options.Options, placeholderImage string) (err error) {
	if o.InformerName, err = cache.NewInformerName("kube-scheduler"); err != nil {
		return err
	}
	ctx := server.SetupSignalContext()
	var ours []app.Option
	for name, factory := range plugins.Plugins(legacyregistry.Registerer()) {
		ours = append(ours, app.WithPlugin(name, factory))
	}
	config, scheduler, err := app.Setup(ctx, o, ours...)
	if err != nil {
		return err
	}
	if percentage := config.ComponentConfig.PercentageOfNodesToScore; percentage == nil || *percentage == 0 {
		shortlist.Install(ctx, scheduler, shortlist.DefaultSize)
	}
	err = placeholder.Install(ctx, scheduler, placeholder.Options{
		Image: placeholderImage, Profiles: config.ComponentConfig.Profiles, Config: config.KubeConfig, Client: config.Client,
		Informers: config.InformerFactory, Events: config.EventBroadcaster.NewRecorder("kubestow.io/scheduler"),
	})
	if err != nil {
		return err
	}
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	o.ComponentGlobalsRegistry.AddMetrics()
	return app.Run(ctx, config, scheduler)
}
