// Package cli holds the commands of kubectl stow.
package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubestow.io/kubestow/internal/protocol/version"
)

// NewCommand returns kubectl stow. The caller gives its error to Report.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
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
	root.AddCommand(newExplainCommand(kube), newStatusCommand(kube), newDoctorCommand(kube),
		newCheckCommand(kube), newNodesCommand(kube), newPairCommand(kube), newVersionCommand())
	completer{kube}.register(root)
	return root
}

type versionView struct {
	Version string `json:"version"`
}

func newVersionCommand() *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := output.validate(); err != nil {
				return err
			}
			return output.write(cmd.OutOrStdout(), versionView{version.Version}, func(painter) string { return "kubectl-stow " + version.Version + "\n" })
		},
	}
	output.addFlag(cmd)
	return cmd
}
