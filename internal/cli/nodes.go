package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

type nodesOptions struct {
	selector, pool string
	output         outputFormat
}

func newNodesCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o nodesOptions
	cmd := &cobra.Command{
		Use:     "nodes [NODE...]",
		Aliases: []string{"node"},
		Short:   "Show how much of each node's pools is used, promised and free",
		Long: `Show how much of each node's pools is used, promised and free.

PROMISED is what pods and claims may still write. MARGIN must stay empty.
FREE is what is left for new pods, by the scheduler's own arithmetic.`,
		Example: `  kubectl stow nodes
  kubectl stow nodes --pool data -l topology.kubernetes.io/zone=zone-a
  kubectl stow nodes node-1 -o json`,
		ValidArgsFunction: completer{kube}.nodes,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := o.validate(names); err != nil {
				return err
			}
			c, _, err := connect(kube)
			if err != nil {
				return err
			}
			cluster, err := readCluster(cmd.Context(), c, slices.Compact(slices.Sorted(slices.Values(names))), o.selector)
			if err != nil {
				return explainAccess(err, nodesNeeds)
			}
			now := c.clock.lastAnswer()
			nodes, err := keepPool(viewNodes(cluster, now), o.pool)
			if err != nil {
				return err
			}
			return o.print(cmd.OutOrStdout(), cmd.ErrOrStderr(), nodes, now)
		},
	}
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Show only the nodes that match this label query.")
	cmd.Flags().StringVar(&o.pool, "pool", "", "Show only this pool.")
	o.output.addFlag(cmd)
	return cmd
}

func (o nodesOptions) validate(names []string) error {
	if err := o.output.validate(); err != nil {
		return err
	}
	if len(names) > 0 && o.selector != "" {
		return errors.New("give node names or a selector, not both")
	}
	if _, err := labels.Parse(o.selector); err != nil {
		return fmt.Errorf("invalid selector; write one such as -l disk=ssd: %w", err)
	}
	return nil
}

func (o nodesOptions) print(out, errOut io.Writer, nodes []nodeView, now time.Time) error {
	if len(nodes) == 0 && o.output == forPeople {
		_, err := io.WriteString(errOut, "No nodes found.\n")
		return err
	}
	return o.output.write(out, nodes, func(p painter) string { return renderNodes(nodes, now, bool(p)) })
}
