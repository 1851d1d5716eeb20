package pair

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"kubestow.io/kubestow/internal/cli/internal/complete"
)

// portableFlags mean the same in any cluster. Another, such as --token, must not reach two.
var portableFlags = []string{"kubeconfig", "context", "namespace", "as", "as-group", "as-uid", "request-timeout", "cache-dir"}

// A place is where the flags put one side's Secret.
type place struct{ kubeconfig, context, namespace string }

func (p place) ownCluster() bool { return p.kubeconfig != "" || p.context != "" }

// flags gives the connection flags of this side's cluster.
func (p place) flags(kube *genericclioptions.ConfigFlags, given *pflag.FlagSet) (_ *genericclioptions.ConfigFlags, err error) {
	if !p.ownCluster() {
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
	own.KubeConfig, own.Context = new(cmp.Or(p.kubeconfig, *kube.KubeConfig)), new(cmp.Or(p.context, *kube.Context))
	own.Impersonate, own.ImpersonateGroup, own.ImpersonateUID, own.Timeout = kube.Impersonate, kube.ImpersonateGroup, kube.ImpersonateUID, kube.Timeout
	return own, nil
}

func (p place) connect(kube *genericclioptions.ConfigFlags, given *pflag.FlagSet, name string) (*sideSecret, error) {
	kube, err := p.flags(kube, given)
	if err != nil {
		return nil, err
	}
	config, err := kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	if p.namespace == "" {
		if p.namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, err
		}
	}
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &sideSecret{secrets: client.Secrets(p.namespace), server: config.Host, namespace: p.namespace, name: name}, nil
}

// completion offers names from this side's cluster.
func (p *place) completion(kube *genericclioptions.ConfigFlags, offer func(complete.Names) cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		own, err := p.flags(kube, cmd.InheritedFlags())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(complete.Names{Kube: own})(cmd, args, typed)
	}
}
