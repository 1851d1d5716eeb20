// Command stow-scheduler is kube-scheduler with the ReplicaSpread and
// DiskHeadroom plugins.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/component-base/metrics/legacyregistry"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/protocol/version"
	"kubestow.io/kubestow/plugins"
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(plugins.GCPercent)
	}
	ctrllog.SetLogger(klog.NewKlogr())
	plugins.RegisterConfig()

	var options []app.Option
	for name, factory := range plugins.Plugins(legacyregistry.Registerer()) {
		options = append(options, app.WithPlugin(name, factory))
	}
	command := app.NewSchedulerCommand(options...)
	command.Use = "stow-scheduler"
	command.Long = "stow-scheduler " + version.Version + " is kube-scheduler with KubeStow's ReplicaSpread and DiskHeadroom plugins.\n" +
		"It runs beside the stock scheduler and places the pods that have schedulerName: kubestow."
	command.PreRunE = func(c *cobra.Command, _ []string) error {
		if c.Flag("version").Value.String() == "true" {
			fmt.Println("stow-scheduler version", version.Version)
		}
		verflag.PrintAndExitIfRequested()
		if c.Flag("write-config-to").Changed {
			return nil
		}
		return fitToServer(c)
	}
	os.Exit(cli.Run(command))
}
