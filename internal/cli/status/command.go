// Package status is kubectl stow status, which shows and watches Imports, Datasets and Syncs.
package status

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

const neededRights = "kubectl stow status needs to list, and for --watch to watch, imports, datasets and syncs, which the role view allows"

type options struct {
	watch, allNamespaces bool
	output               output.Format
	scope                scope
}

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "status [KIND[,KIND] | NAME | KIND/NAME]...",
		Short: "Show Imports, Datasets and Syncs, with their progress",
		Long: `Show Imports, Datasets and Syncs: their progress, rate and lag, and the reason for any wait.
A second table has the copies of Datasets that are not ready, or all of one that you name.

--watch redraws the table on a terminal. Elsewhere it appends the rows that
change, and with -o it prints one document for each change.`,
		Example: `  kubectl stow status
  kubectl stow status -A --watch
  kubectl stow status imports,datasets -l app=trainer
  kubectl stow status sync/uploads -o json`,
		ValidArgsFunction: complete.Names{Kube: kube}.Typed(slices.Collect(maps.Values(examples))...),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(args); err != nil {
				return err
			}
			c, err := cluster.Connect(kube)
			if err != nil {
				return err
			}
			if !o.allNamespaces {
				o.scope.namespace = c.Namespace
			}
			return cluster.ExplainAccess(o.run(cmd.Context(), c, cmd.OutOrStdout(), cmd.ErrOrStderr()), neededRights)
		},
	}
	f := cmd.Flags()
	f.BoolVarP(&o.watch, "watch", "w", false, "Keep showing changes, until Ctrl-C.")
	f.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Show those of every namespace.")
	f.StringVarP(&o.scope.selector, "selector", "l", "", "Show only those that match this label query.")
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) complete(args []string) (err error) {
	if _, err := cluster.ParseSelector(o.scope.selector, "app=db"); err != nil {
		return err
	}
	o.scope.wanted, err = parseTransferNames(args)
	return errors.Join(err, o.output.Validate())
}

func (o *options) run(ctx context.Context, c *cluster.Client, out, errOut io.Writer) error {
	transfers, err := o.scope.list(ctx, c)
	if err != nil {
		return err
	}
	// Most users may not read the Lease, and then there is nothing to say.
	if down, _ := chart.Find(ctx, c, "").ManagerDown(); down != "" {
		output.PrintNotes(errOut, []string{"the manager is not running, so these figures may be old: " + down + "; run kubectl stow doctor"})
	}
	missing := o.scope.missing(transfers)
	if o.watch {
		if missing != nil {
			output.PrintNotes(errOut, strings.Split(missing.Error()+"; waiting", "\n"))
		}
		return o.scope.watch(ctx, c, transfers, o.display(out, errOut))
	}
	if len(transfers) == 0 && missing != nil {
		return missing
	}
	if len(transfers) == 0 && o.output == output.Text {
		_, err := io.WriteString(errOut, "Nothing found in "+o.scope.place()+".\n")
		return err
	}
	return errors.Join(missing, o.output.Write(out, transfers, func(p output.Painter) string {
		return table{p, o.allNamespaces, o.scope}.render(transfers, c.LastAnswer())
	}))
}
