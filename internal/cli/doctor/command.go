// Package doctor is kubectl stow doctor, which finds what is wrong with an installation.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

type options struct {
	skip       []string
	stuckAfter time.Duration
	output     output.Format
}

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with the installation",
		Long: `Find what is wrong with the installation, and say how to fix it.

It looks at the whole cluster, changes nothing and reads no Secret. It finds
KubeStow's own namespace by itself, and takes -n for that only if it cannot.

The exit status is 2 if there is a problem, else 1 if something could not be
checked, and otherwise 0.`,
		Example: `  kubectl stow doctor
  kubectl stow doctor --skip admission,piraeus -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			c, err := cluster.Connect(kube)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			r, err := newReader(ctx, c, *kube.Namespace)
			if err != nil {
				return cluster.ExplainAccess(err, "kubectl stow doctor needs to read the API server's version")
			}
			results := o.runChecks(r)
			if ctx.Err() != nil {
				return output.ErrInterrupted
			}
			if err := o.output.Write(cmd.OutOrStdout(), results, results.render); err != nil {
				return err
			}
			return results.conclusion()
		},
	}
	cmd.Flags().StringSliceVar(&o.skip, "skip", nil, "Leave out these checks: "+strings.Join(checkNames(), ", ")+".")
	cmd.Flags().DurationVar(&o.stuckAfter, "stuck-after", 2*time.Minute, "How long a pod, Import, Dataset or Sync must have waited to count as stuck.")
	complete.Flag(cmd, "skip", complete.List(checkNames()...))
	o.output.AddFlag(cmd)
	return cmd
}

func (o options) validate() error {
	for _, name := range o.skip {
		if !slices.Contains(checkNames(), name) {
			return fmt.Errorf("--skip names no check %q; the checks are %s", name, strings.Join(checkNames(), ", "))
		}
	}
	if o.stuckAfter < 0 {
		return errors.New("--stuck-after must be 0s or more")
	}
	return o.output.Validate()
}
