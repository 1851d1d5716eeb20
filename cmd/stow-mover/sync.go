package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"kubestow.io/kubestow/internal/mover/status"
	"kubestow.io/kubestow/internal/mover/sync"
	"kubestow.io/kubestow/internal/mover/sync/receiver"
	"kubestow.io/kubestow/internal/mover/sync/sender"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

func newSyncCommand() *cobra.Command {
	var spec moverapi.SenderSpec
	cmd := &cobra.Command{
		Use:   moverapi.SyncCommand + " SRC DST",
		Short: "Keep a directory or a receiver up to date with a directory",
		Long: `Keep a directory or a receiver up to date with a directory.

DST is a directory, or the host:port of "stow-mover receive". The content of SRC
is copied into it by rsync, and again whenever it changes. SRC is only read.
What leaves SRC is moved to DST's .kubestow/sync/trash, unless --delete or
--retain is given. For an address, those are the receiver's flags.

SRC and DST may both be block devices or image files. DST then needs --state-dir.`,
		Example: `  stow-mover sync uploads /mnt/copy --once
  stow-mover sync uploads standby.example:9181 --tls-dir certs --exclude '*.tmp'`,
		Args:   cobra.ExactArgs(2),
		PreRun: tuneRuntime,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.Dir, spec.Target = args[0], args[1]
			if !moverapi.IsAddress(spec.Target) {
				pair := sync.NewLocal(spec, newLogger(cmd))
				defer serveStatus(cmd, spec.SyncOptions, receiverRoutes(pair.Receiver)...)()
				return reportSync(cmd, spec.SyncOptions, pair.Run(cmd.Context()))
			}
			s := sender.New(spec, newLogger(cmd))
			defer serveStatus(cmd, spec.SyncOptions, status.Progress(s.Status))()
			return reportSync(cmd, spec.SyncOptions, s.Run(cmd.Context()))
		},
	}
	spec.AddFlags(cmd.Flags())
	cmd.Flags().SortFlags = false
	return cmd
}

func newReceiveCommand() *cobra.Command {
	var spec moverapi.ReceiverSpec
	cmd := &cobra.Command{
		Use:   moverapi.ReceiveCommand + " DIR",
		Short: "Keep a directory up to date with a sender",
		Long: `Keep a directory up to date with a sender.

It waits for "stow-mover sync" to connect with a certificate that ca.crt has
signed. What is deleted from DIR is decided here, whatever the sender asks.
With --state-dir, DIR is a block device or an image file.`,
		Example: "  stow-mover receive /mnt/copy --tls-dir certs --delete --max-delete 5%",
		Args:    cobra.ExactArgs(1),
		PreRun:  tuneRuntime,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.Dir = args[0]
			r := receiver.New(spec, newLogger(cmd))
			defer serveStatus(cmd, spec.SyncOptions, receiverRoutes(r)...)()
			return reportSync(cmd, spec.SyncOptions, r.Run(cmd.Context()))
		},
	}
	spec.AddFlags(cmd.Flags())
	cmd.Flags().SortFlags = false
	return cmd
}

// tuneRuntime suits a mover that only relays for rsync: handing each small message
// from thread to thread costs more than a second thread gains. It also runs
// for months with little that lives long, so collecting sooner saves memory for next to no time.
func tuneRuntime(*cobra.Command, []string) {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}

func newLogger(cmd *cobra.Command) *log.Logger { return log.New(cmd.ErrOrStderr(), "", log.LstdFlags) }

func receiverRoutes(r *receiver.Receiver) []status.Route {
	return []status.Route{
		status.Progress(r.Status), status.Action(moverapi.PausePath, r.Pauses.Request), status.Action(moverapi.ReleasePath, r.Pauses.Release),
		status.Action(moverapi.LastPath, r.Last.Request),
	}
}

func serveStatus(cmd *cobra.Command, o moverapi.SyncOptions, routes ...status.Route) (stop func()) {
	if o.StatusAddress == "" {
		return func() {}
	}
	server, err := status.Start(status.Options{Address: o.StatusAddress, ManagerCert: o.ManagerCert, PodUID: os.Getenv(statusapi.PodUIDVariable)}, routes...)
	if err != nil {
		cmd.PrintErrln("Not serving status:", err)
		return func() {}
	}
	newLogger(cmd).Printf("Serving status on %s.", server.Addr())
	return server.Close
}

func reportSync(cmd *cobra.Command, o moverapi.SyncOptions, result moverapi.SyncResult) error {
	if o.ResultFile != "" {
		// The exit status still tells the outcome.
		if err := os.WriteFile(o.ResultFile, result.Encode(), 0o644); err != nil {
			cmd.PrintErrln("Could not write the result:", err)
		}
	}
	switch {
	case !result.Succeeded:
		return errors.New(string(result.Reason) + ": " + result.Message)
	case result.SourceChanged:
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Copied, %d bytes sent, but the source kept changing, so the copy is not of one moment\n", result.BytesSent)
	case result.Passes == 0 && !result.AlreadyDone && result.Copy != nil:
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), result.Copy)
	case result.AlreadyDone:
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), "Already synced")
	default:
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Synced, %d bytes sent\n", result.BytesSent)
		if result.Copy != nil && result.Copy.Snapshot {
			_, _ = fmt.Fprintln(cmd.OutOrStdout(), result.Copy)
		}
	}
	return nil
}
