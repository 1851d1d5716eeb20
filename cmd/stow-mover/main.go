// Command stow-mover moves bytes, in a pod or by itself. It has no Kubernetes client.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/version"
)

// heapLimit leaves room under 128 MiB for the program's own code.
const heapLimit = 88 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal saves the progress. A second one ends the process at once.
	context.AfterFunc(ctx, stop)
	root := &cobra.Command{
		Use:               "stow-mover",
		Short:             "Move data into volumes",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return moverapi.RefuseEmptyFlags(cmd.Flags()) },
	}
	// Cobra's version template would link text/template, whose reflection makes the
	// linker keep every method of the stores' SDKs.
	showVersion := root.Flags().BoolP("version", "v", false, "version for stow-mover")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*showVersion {
			return cmd.Help()
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "stow-mover", version.Version)
		return err
	}
	root.AddCommand(newImportCommand(), newServeCommand(), newSyncCommand(), newReceiveCommand(), newKeptCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "stow-mover:", err)
		os.Exit(1)
	}
}
