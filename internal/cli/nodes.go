package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/yaml"
)

type nodesOptions struct {
	selector, pool, output string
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
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := o.validate(names); err != nil {
				return err
			}
			cfg, err := kube.ToRESTConfig()
			if err != nil {
				return err
			}
			cluster, err := readCluster(cmd.Context(), cfg, slices.Compact(slices.Sorted(slices.Values(names))), o.selector)
			if err != nil {
				return err
			}
			now := time.Now()
			nodes, err := keepPool(viewNodes(cluster, now), o.pool)
			if err != nil {
				return err
			}
			return o.print(cmd.OutOrStdout(), cmd.ErrOrStderr(), nodes, now)
		},
	}
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Show only the nodes that match this label query.")
	cmd.Flags().StringVar(&o.pool, "pool", "", "Show only this pool.")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "Print json or yaml instead of a table.")
	return cmd
}

func (o nodesOptions) validate(names []string) error {
	if o.output != "" && o.output != "json" && o.output != "yaml" {
		return fmt.Errorf("unknown output format %q; use -o json or -o yaml", o.output)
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
	var text []byte
	var err error
	switch {
	case o.output == "json":
		text, err = json.MarshalIndent(nodes, "", "    ")
		text = append(text, '\n')
	case o.output == "yaml":
		text, err = yaml.Marshal(nodes)
	case len(nodes) == 0:
		out, text = errOut, []byte("No nodes found.\n")
	default:
		text = []byte(renderNodes(nodes, now, wantsColour(isTerminal(out), os.Getenv)))
	}
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) //nolint:gosec // Descriptors are small.
}

func wantsColour(terminal bool, getenv func(string) string) bool {
	return terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}
