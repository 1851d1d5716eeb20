package main

import (
	"github.com/spf13/cobra"

	"kubestow.io/kubestow/internal/mover/fanout"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func newServeCommand() *cobra.Command {
	var spec moverapi.ServeSpec
	cmd := &cobra.Command{
		Use:   moverapi.ServeCommand + " DIR",
		Short: "Serve a Dataset's published copy to the movers that make more",
		Long: `Serve a Dataset's published copy to the movers that make more, until it is stopped.

DIR contains the copy's data and its list of files, and is only read.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.Dir = args[0]
			return fanout.Serve(cmd.Context(), spec, cmd.ErrOrStderr())
		},
	}
	spec.AddFlags(cmd.Flags())
	return cmd
}
