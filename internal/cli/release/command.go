// Package release is kubectl stow release, by which a person says that a lost node's machine is off.
package release

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
)

const neededRights = "kubectl stow release needs to get and patch the node, and to list pods across the cluster. For a Node that is deleted, it needs to patch pods/status and delete pods"

// NewCommand makes kubectl stow release.
func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var isOff bool
	cmd := &cobra.Command{
		Use:   "release NODE",
		Short: "Release the pods that are held on a machine that is off",
		Long: `Release the pods that are held on a machine that is off.

It shows what is held there, and asks whether the machine is off. It then marks
the Node out of service or, if that was deleted, marks its pods as failed and
deletes them. If the machine still runs, their volumes get a second writer.`,
		Example: `  kubectl stow release node-3
  kubectl stow release node-3 --machine-is-off`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: complete.Names{Kube: kube}.Nodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := cluster.Connect(kube)
			if err != nil {
				return err
			}
			return cluster.ExplainAccess(run(cmd, c, args[0], isOff), neededRights)
		},
	}
	cmd.Flags().BoolVar(&isOff, "machine-is-off", false, "Do not ask. Give it only once you have seen that the machine is off, or cut off from its storage.")
	return cmd
}

func run(cmd *cobra.Command, c *cluster.Client, name string, isOff bool) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	shown, err := look(ctx, c, name)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, shown.describe(c.LastAnswer())); err != nil || shown.isReleased() {
		return err
	}
	if !isOff {
		if _, err := fmt.Fprintf(out, "\nIf the machine still runs, these volumes get a second writer.\nIs %s powered off, or cut off from its storage? Type its name if so: ", name); err != nil {
			return err
		}
		if readLine(ctx, cmd.InOrStdin()) != name {
			return errors.New("nothing was released")
		}
	}
	// The answer may have taken long.
	now, err := look(ctx, c, name)
	if err != nil {
		return err
	}
	if !now.isSameLoss(shown) {
		return fmt.Errorf("node %s has been back, replaced or deleted in the meantime, so nothing was released; run the command again", name)
	}
	done, err := now.release(ctx, c)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, "\n"+done)
	return err
}

// readLine gives "" if the user interrupts it.
func readLine(ctx context.Context, in io.Reader) string {
	line := make(chan string, 1)
	go func() {
		// An answer that the input ends with is as good.
		text, _ := bufio.NewReader(in).ReadString('\n')
		line <- strings.TrimSpace(text)
	}()
	select {
	case text := <-line:
		return text
	case <-ctx.Done():
		return ""
	}
}
