// Package switchover is kubectl stow promote and kubectl stow reverse, which move an
// application's data from one side of a Sync to the other, and back.
//
// All that they have done is in the records of package claimmark, on the two claims.
// Each step is one write, and each run starts from what it finds, so any may be cut off.
package switchover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const neededRights = "On both sides it takes the rights of the role edit: to read pods, and to change claims and Syncs. Between two places, reverse also makes Secrets."

// options are those of both commands.
type options struct {
	places     sides.Places
	senderSync string
	timeout    time.Duration
}

// NewPromoteCommand makes kubectl stow promote.
func NewPromoteCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var force, cancel bool
	cmd := &cobra.Command{
		Use:   "promote SYNC",
		Short: "Switch over to a Sync's copy",
		Long: `Switch over to a Sync's copy.

It waits for the pods that write the source to stop, makes a last pass, compares
both sides, stops the receiver, and says that the copy may be used. It neither
stops nor starts your application. If it is interrupted, run it again.`,
		Example: `  kubectl stow promote db -n orders
  kubectl stow promote uploads -n shop --sender-context primary --receiver-context standby
  kubectl stow promote uploads -n shop --context standby --force`,
	}
	cmd.Flags().BoolVar(&force, "force", false, "For a source that is gone: take the copy as it is, and say how old it is.")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "Give up a promotion that has not ended, so that the application can start on the source again.")
	cmd.MarkFlagsMutuallyExclusive("force", "cancel")
	new(options).bind(cmd, kube, func(ctx context.Context, s *switchover) error {
		if err := s.findDirection(ctx, !force); err != nil {
			return err
		}
		if cancel {
			return s.cancel(ctx)
		}
		err := s.promote(ctx, force)
		if err != nil && s.begun {
			return fmt.Errorf("%w\nThe promotion has not ended, and new pods wait for it. Run the command again, or with --cancel", err)
		}
		return err
	})
	return cmd
}

// NewReverseCommand makes kubectl stow reverse.
func NewReverseCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var r reversal
	cmd := &cobra.Command{
		Use:   "reverse SYNC",
		Short: "Copy a promoted claim back to its old source",
		Long: `Copy a promoted claim back to its old source.

It starts the Sync SYNC-reverse, which sends only what has changed, suspends the
one that was promoted, and waits for a first pass. A second promote then moves the
application back. If it is interrupted, run it again.`,
		Example: `  kubectl stow reverse db -n orders
  kubectl stow reverse uploads -n shop --sender-context primary --receiver-context standby`,
	}
	cmd.Flags().BoolVar(&r.overwrite, "overwrite", false, "Go ahead although the old source may have changes that never reached the copy.")
	cmd.Flags().StringVar(&r.address, "address", "", "The `host:port` at which the new sender reaches the new receiver. The default is that receiver's status.address.")
	new(options).bind(cmd, kube, func(ctx context.Context, s *switchover) error {
		r.switchover = s
		return r.run(ctx)
	})
	return cmd
}

func (o *options) bind(cmd *cobra.Command, kube *genericclioptions.ConfigFlags, run func(context.Context, *switchover) error) {
	o.places.AddFlags(cmd, kube)
	cmd.Flags().StringVar(&o.senderSync, "sender-sync", "", "The name of the sender's Sync, if it is not the receiver's.")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "How long to wait. By default there is no limit.")
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), complete.Names{Kube: kube}.OneSync
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An empty context or namespace would stand for the current one.
		if err := moverapi.RefuseEmptyFlags(cmd.Flags()); err != nil {
			return err
		}
		name, err := sides.SyncName(args[0])
		if err != nil {
			return err
		}
		if o.timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		s := &switchover{out: cmd.OutOrStdout()}
		if s.to, err = connect(cmd, kube, o.places[sides.Receiver], name); err != nil {
			return fmt.Errorf("the receiver's cluster: %w", err)
		}
		s.connectSender = func() (*end, error) {
			return connect(cmd, kube, o.places[sides.Sender], cmp.Or(o.senderSync, name))
		}
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		if o.timeout > 0 {
			ctx, stop = context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("timed out after %s", o.timeout))
			defer stop()
		}
		return cluster.ExplainAccess(run(ctx, s), neededRights)
	}
}

func connect(cmd *cobra.Command, kube *genericclioptions.ConfigFlags, place sides.Place, name string) (*end, error) {
	own, err := place.Flags(kube, cmd.InheritedFlags())
	if err != nil {
		return nil, err
	}
	client, err := cluster.Connect(own)
	if err != nil {
		return nil, err
	}
	e := &end{client: client, namespace: cmp.Or(place.Namespace, client.Namespace), context: cmp.Or(place.Context, *kube.Context), name: name}
	return e, cluster.ValidateNamespace(e.namespace)
}

// switchover is one run of either command.
type switchover struct {
	out io.Writer
	// The data goes from one end to the other. from is nil for a source elsewhere that is not needed.
	from, to      *end
	connectSender func() (*end, error)
	// begun is set while a promotion has left a claim on standby.
	begun bool
}

func (s *switchover) say(format string, args ...any) {
	_, _ = fmt.Fprintln(s.out, output.Printable(fmt.Sprintf(format, args...)))
}
