// Package nodes is kubectl stow nodes, which shows the room in each node's pools.
package nodes

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

const neededRights = "kubectl stow nodes needs to list nodes, namespaces, pods, persistentvolumeclaims, " +
	"persistentvolumes, nodedisks.kubestow.io and profiles.kubestow.io across the cluster"

type options struct {
	selector, pool string
	output         output.Format
}

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o options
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
		ValidArgsFunction: complete.Names{Kube: kube}.Nodes,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := o.validate(names); err != nil {
				return err
			}
			c, err := cluster.Connect(kube)
			if err != nil {
				return err
			}
			state, err := disks.Read(cmd.Context(), c, slices.Compact(slices.Sorted(slices.Values(names))), o.selector)
			if err != nil {
				return cluster.ExplainAccess(err, neededRights)
			}
			now := c.LastAnswer()
			nodes, err := keepPool(disks.Summarize(state, now), o.pool)
			if err != nil {
				return err
			}
			return o.print(cmd.OutOrStdout(), cmd.ErrOrStderr(), nodes, now)
		},
	}
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Show only the nodes that match this label query.")
	cmd.Flags().StringVar(&o.pool, "pool", "", "Show only this pool.")
	complete.Flag(cmd, "pool", cobra.NoFileCompletions)
	o.output.AddFlag(cmd)
	return cmd
}

func (o options) validate(names []string) error {
	if err := o.output.Validate(); err != nil {
		return err
	}
	if len(names) > 0 && o.selector != "" {
		return errors.New("give node names or a selector, not both")
	}
	_, err := cluster.ParseSelector(o.selector, "disk=ssd")
	return err
}

func (o options) print(out, errOut io.Writer, nodes []disks.Node, now time.Time) error {
	if len(nodes) == 0 && o.output == output.Text {
		_, err := io.WriteString(errOut, "No nodes found.\n")
		return err
	}
	return o.output.Write(out, nodes, func(p output.Painter) string { return renderNodes(nodes, now, p) })
}

// keepPool leaves one pool, and the nodes that have it or whose pools are unknown.
func keepPool(nodes []disks.Node, pool string) ([]disks.Node, error) {
	if pool == "" {
		return nodes, nil
	}
	kept := []disks.Node{}
	var known []string
	for _, node := range nodes {
		for _, p := range node.Pools {
			known = append(known, p.Name)
		}
		node.Pools = slices.DeleteFunc(slices.Clone(node.Pools), func(p disks.Pool) bool { return p.Name != pool })
		if len(node.Pools) > 0 || node.Report == disks.ReportMissing {
			kept = append(kept, node)
		}
	}
	if len(known) > 0 && !slices.Contains(known, pool) {
		slices.Sort(known)
		return nil, fmt.Errorf("no node here has a pool %q; the pools are %s", pool, output.Printable(strings.Join(slices.Compact(known), ", ")))
	}
	return kept, nil
}
