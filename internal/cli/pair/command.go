// Package pair is kubectl stow pair, which makes and renews the two TLS Secrets of a Sync.
package pair

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	minValidity = time.Hour
	maxValidity = 10 * 365 * 24 * time.Hour
)

type options struct {
	name              string
	places            sides.Places
	serverNames       []string
	validity, overlap time.Duration
	renew, replace    bool
	output            output.Format
	outputDir         string
}

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "pair NAME",
		Short: "Make the two TLS Secrets for a Sync between clusters or namespaces",
		Long: `Make the two TLS Secrets for a Sync between clusters or namespaces.

NAME-sender goes where the data is, and NAME-receiver where the copy is. They
trust only each other: the key that signed them is never stored. A Secret that
exists is changed only by --renew or --replace.`,
		Example: `  kubectl stow pair uploads -n shop --sender-context primary --receiver-context standby
  kubectl stow pair uploads --sender-namespace shop --receiver-namespace backup --renew
  kubectl stow pair uploads --output-dir secrets`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An empty context or namespace would put a key in the current one.
			if err := moverapi.RefuseEmptyFlags(cmd.Flags()); err != nil {
				return err
			}
			o.name = args[0]
			for side := range o.places {
				o.places[side].Namespace = cmp.Or(o.places[side].Namespace, *kube.Namespace)
			}
			if err := o.validate(cmd.Flags().Changed); err != nil {
				return err
			}
			if o.offline() {
				return o.writeManifests(cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			var ends sideSecrets
			for side, p := range o.places {
				var err error
				if ends[side], err = connect(p, kube, cmd.InheritedFlags(), sides.SecretName(o.name, side)); err != nil {
					return fmt.Errorf("the %s's cluster: %w", sides.Names[side], err)
				}
			}
			return o.apply(cmd.Context(), ends, cmd.OutOrStdout())
		},
	}
	f := cmd.Flags()
	o.places.AddFlags(cmd, kube)
	f.StringSliceVar(&o.serverNames, "server-name", nil, "A DNS name or IP address for the receiver's certificate; may be repeated. The default is NAME"+sides.NameSuffix+", or with --renew and --replace the present names.")
	f.DurationVar(&o.validity, "validity", 0, "How long the certificates last. By default they do not expire.")
	f.BoolVar(&o.renew, "renew", false, "Give an existing pair new keys, without a break. The old ones are then no longer trusted.")
	f.DurationVar(&o.overlap, "overlap", 3*time.Minute, "With --renew, how long kubelets get to deliver each step.")
	f.BoolVar(&o.replace, "replace", false, "Overwrite an existing pair, and stop trusting its keys.")
	f.StringVarP((*string)(&o.output), "output", "o", "", "With yaml or json, print both Secrets, keys included, and contact no cluster.")
	f.StringVar(&o.outputDir, "output-dir", "", "Write each Secret to a new file in this directory, and contact no cluster.")
	cmd.MarkFlagsMutuallyExclusive("renew", "replace", "output", "output-dir")
	return cmd
}

func (o options) offline() bool { return o.output != "" || o.outputDir != "" }

func (o options) validate(given func(flag string) bool) error {
	if problems := validation.IsDNS1123Label(o.name); len(problems) > 0 {
		return fmt.Errorf("invalid name %q: %s", o.name, problems[0])
	}
	for _, name := range o.serverNames {
		if net.ParseIP(name) == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("invalid --server-name %q; give a lower-case DNS name or an IP address, with no port", name)
		}
	}
	for _, p := range o.places {
		if err := cluster.ValidateNamespace(p.Namespace); err != nil {
			return err
		}
	}
	switch {
	case given("validity") && (o.validity < minValidity || o.validity > maxValidity):
		return fmt.Errorf("--validity is %s; it must be from 1h to 87600h (ten years), or be left out for no end", o.validity)
	case given("overlap") && !o.renew:
		return errors.New("--overlap is only for --renew")
	case o.overlap < 0 || o.validity > 0 && o.overlap >= o.validity:
		return errors.New("--overlap must be 0s or more, and less than --validity")
	case o.output.Validate() != nil:
		return o.output.Validate()
	case o.offline() && slices.ContainsFunc(o.places[:], sides.Place.OwnCluster):
		return errors.New("--output and --output-dir contact no cluster, so they take no side's context or kubeconfig")
	}
	return nil
}

// issue keeps the names of the certificate that it succeeds, unless others were asked for.
func (o options) issue(present []string) (*sides.Pair, error) {
	names := o.serverNames
	if len(names) == 0 {
		names = present
	}
	return sides.NewPair(o.name, names, o.validity)
}
