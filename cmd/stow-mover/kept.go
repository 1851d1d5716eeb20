package main

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"kubestow.io/kubestow/internal/mover/kept"
	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// newKeptCommand is for the pods of kubectl stow kept and kubectl stow restore.
func newKeptCommand() *cobra.Command {
	var selection kept.Selection
	var listen, tlsDir, resultFile, to string
	var overwrite bool
	cmd := &cobra.Command{Use: keptapi.Command, Short: "List and bring back what a receiver has kept aside", Hidden: true}
	f := cmd.PersistentFlags()
	f.StringVar(&selection.Path, keptapi.FlagPath, ".", "the file or directory, from the root of the tree")
	f.StringVar(&selection.Batch, keptapi.FlagBatch, "", "the only batch to serve from")
	f.BoolVar(&selection.Tree, keptapi.FlagTree, false, "serve the tree's own files")
	f.StringVar(&listen, keptapi.FlagListen, moverapi.SyncListenAddress, "`host:port` on which to serve")
	f.StringVar(&to, keptapi.FlagTo, ".", "where to put what is fetched")
	f.BoolVar(&overwrite, keptapi.FlagOverwrite, false, "replace files that exist")
	f.StringVar(&tlsDir, keptapi.FlagTLSDir, "", "`directory` with the tls.crt and tls.key of both ends")
	f.StringVar(&resultFile, keptapi.FlagResultFile, "", "`file` that receives the result as JSON")

	add := func(use string, operands int, run func(cmd *cobra.Command, args []string) (kept.Tally, error)) {
		cmd.AddCommand(&cobra.Command{Use: use, Args: cobra.ExactArgs(operands), RunE: func(cmd *cobra.Command, args []string) error {
			var tally kept.Tally
			var err, toErr error
			selection.Path, err = keptapi.CleanPath(selection.Path)
			to, toErr = keptapi.CleanPath(to)
			if err = errors.Join(err, toErr); err == nil {
				tally, err = run(cmd, args)
			}
			return reportKept(resultFile, tally, err)
		}})
	}
	add(keptapi.ListCommand+" DIR", 1, func(cmd *cobra.Command, args []string) (kept.Tally, error) {
		return kept.Tally{}, kept.List(cmd.OutOrStdout(), args[0], selection.Path)
	})
	add(keptapi.ServeCommand+" DIR", 1, func(cmd *cobra.Command, args []string) (kept.Tally, error) {
		listener, err := net.Listen("tcp", listen)
		if err == nil {
			err = kept.Serve(cmd.Context(), listener, tlsDir, args[0], selection)
		}
		return kept.Tally{}, err
	})
	add(keptapi.FetchCommand+" ADDRESS DIR", 2, func(cmd *cobra.Command, args []string) (kept.Tally, error) {
		return kept.Fetch(cmd.Context(), args[0], tlsDir, args[1], to, overwrite)
	})
	return cmd
}

func reportKept(resultFile string, tally kept.Tally, err error) error {
	if err == nil && tally.Left > 0 {
		err = fmt.Errorf("brought back %d of %d files, and left those that exist as they are, such as %q; give --to another place, or --overwrite",
			tally.Files, tally.Files+tally.Left, tally.FirstLeft)
	}
	result := moverapi.Result{Succeeded: err == nil, Files: tally.Files, Bytes: tally.Bytes}
	if err != nil {
		result.Reason, result.Message = moverapi.ReasonTransferFailed, err.Error()
	}
	if resultFile == "" {
		return err
	}
	return errors.Join(err, os.WriteFile(resultFile, result.Encode(), 0o644))
}
