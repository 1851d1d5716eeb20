// Package cli is the root command of kubectl stow. Each other command has a package beneath it, and
// imports none of its siblings: what they share is under internal.
package cli

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kubestow.io/kubestow/internal/cli/check"
	"kubestow.io/kubestow/internal/cli/doctor"
	"kubestow.io/kubestow/internal/cli/explain"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/nodes"
	"kubestow.io/kubestow/internal/cli/pair"
	"kubestow.io/kubestow/internal/cli/release"
	"kubestow.io/kubestow/internal/cli/restore"
	"kubestow.io/kubestow/internal/cli/status"
	"kubestow.io/kubestow/internal/cli/switchover"
	"kubestow.io/kubestow/internal/protocol/version"
)

// completerName is the program that kubectl runs to complete the plugin's arguments. It is a link to the plugin.
const completerName = "kubectl_complete-stow"

// Run takes a process's arguments, its own name first, and returns its exit status.
func Run(ctx context.Context, streams genericiooptions.IOStreams, process []string) int {
	args := process[1:]
	if filepath.Base(process[0]) == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := newCommand(streams)
	root.SetArgs(args)
	return output.Report(streams.ErrOut, root.ExecuteContext(ctx))
}

func newCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-stow",
		Short:         "Explain and inspect KubeStow",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl stow"},
		SilenceUsage:  true,
		SilenceErrors: true,
		// kubectl completes a plugin's arguments in its own way, so cobra's scripts would not be used.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	kube := genericclioptions.NewConfigFlags(true)
	kube.AddFlags(root.PersistentFlags())
	root.AddCommand(explain.NewCommand(kube), status.NewCommand(kube), doctor.NewCommand(kube),
		check.NewCommand(kube), nodes.NewCommand(kube), pair.NewCommand(kube), release.NewCommand(kube),
		switchover.NewPromoteCommand(kube), switchover.NewReverseCommand(kube), restore.NewKeptCommand(kube), restore.NewRestoreCommand(kube),
		newVersionCommand())
	completeSharedFlags(root, complete.Names{Kube: kube})
	return root
}

// completeSharedFlags is for the flags that mean the same in every command.
func completeSharedFlags(root *cobra.Command, names complete.Names) {
	complete.Flag(root, "namespace", names.Namespaces())
	complete.Flag(root, "context", names.Contexts())
	complete.Flag(root, "cluster", names.FromKubeconfig(func(config clientcmdapi.Config) iter.Seq[string] { return maps.Keys(config.Clusters) }))
	complete.Flag(root, "user", names.FromKubeconfig(func(config clientcmdapi.Config) iter.Seq[string] { return maps.Keys(config.AuthInfos) }))
	for _, cmd := range root.Commands() {
		complete.Flag(cmd, "output", complete.OneOf(string(output.JSON), string(output.YAML)))
		complete.Flag(cmd, "selector", cobra.NoFileCompletions)
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

type versionView struct {
	Version string `json:"version"`
}

func newVersionCommand() *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := format.Validate(); err != nil {
				return err
			}
			return format.Write(cmd.OutOrStdout(), versionView{version.Version}, func(output.Painter) string { return "kubectl-stow " + version.Version + "\n" })
		},
	}
	format.AddFlag(cmd)
	return cmd
}
