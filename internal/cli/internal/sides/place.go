// Package sides has what commands share about the two sides of a Sync: the flags
// that say where each is, and the pair of Secrets by which they know each other.
package sides

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/complete"
)

// The sides, as indexes.
const (
	Sender = iota
	Receiver
)

// Names are the sides' names in flags and messages.
var Names = [2]string{Sender: "sender", Receiver: "receiver"}

// portableFlags mean the same in any cluster. Another, such as --token, must not reach two.
var portableFlags = []string{"kubeconfig", "context", "namespace", "as", "as-group", "as-uid", "request-timeout", "cache-dir"}

// A Place is where the flags put one side.
type Place struct{ Kubeconfig, Context, Namespace string }

// Places are those of both sides.
type Places [2]Place

// AddFlags gives a command three flags for each side.
func (p *Places) AddFlags(cmd *cobra.Command, kube *genericclioptions.ConfigFlags) {
	f := cmd.Flags()
	for side, name := range Names {
		f.StringVar(&p[side].Kubeconfig, name+"-kubeconfig", "", "The "+name+"'s kubeconfig file, in place of --kubeconfig.")
		f.StringVar(&p[side].Context, name+"-context", "", "The "+name+"'s context, in place of --context.")
		f.StringVar(&p[side].Namespace, name+"-namespace", "", "The "+name+"'s namespace, in place of --namespace.")
		complete.Flag(cmd, name+"-context", p[side].completion(kube, complete.Names.Contexts))
		complete.Flag(cmd, name+"-namespace", p[side].completion(kube, complete.Names.Namespaces))
	}
}

// OwnCluster reports whether the side has a context or a kubeconfig of its own.
func (p Place) OwnCluster() bool { return p.Kubeconfig != "" || p.Context != "" }

// Flags gives the connection flags of this side's cluster.
func (p Place) Flags(kube *genericclioptions.ConfigFlags, given *pflag.FlagSet) (_ *genericclioptions.ConfigFlags, err error) {
	if !p.OwnCluster() {
		return kube, nil
	}
	given.VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains(portableFlags, f.Name) {
			err = fmt.Errorf("--%s does not go with a side's own context or kubeconfig; put it in the kubeconfig", f.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	own := genericclioptions.NewConfigFlags(true)
	own.KubeConfig, own.Context = new(cmp.Or(p.Kubeconfig, *kube.KubeConfig)), new(cmp.Or(p.Context, *kube.Context))
	own.Impersonate, own.ImpersonateGroup, own.ImpersonateUID, own.Timeout = kube.Impersonate, kube.ImpersonateGroup, kube.ImpersonateUID, kube.Timeout
	own.Namespace = kube.Namespace
	return own, nil
}

// completion offers names from this side's cluster.
func (p *Place) completion(kube *genericclioptions.ConfigFlags, offer func(complete.Names) cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		own, err := p.Flags(kube, cmd.InheritedFlags())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(complete.Names{Kube: own})(cmd, args, typed)
	}
}
