// Package complete offers the shell the values of flags and arguments.
package complete

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/metadata"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/pager"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

// timeout keeps an unreachable cluster from freezing the shell.
const timeout = 5 * time.Second

// Flag sets how a flag is completed, if the command has it.
func Flag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if cmd.LocalFlags().Lookup(name) != nil {
		// It fails only for a flag that has a completion already.
		_ = cmd.RegisterFlagCompletionFunc(name, complete)
	}
}

// Names offers names from the kubeconfig and the cluster. What it cannot read, it does not offer.
type Names struct {
	Kube *genericclioptions.ConfigFlags
}

func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, typed) || name != output.Printable(name) })
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// OneOf offers fixed values.
func OneOf(names ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(names, typed)
	}
}

// List is for a flag that takes several values with commas between.
func List(names ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(prefixed(typed[:strings.LastIndex(typed, ",")+1], names), typed)
	}
}

func prefixed(prefix string, names []string) (all []string) {
	for _, name := range names {
		all = append(all, prefix+name)
	}
	return all
}

// FromKubeconfig offers the names that a function picks from the kubeconfig.
func (c Names) FromKubeconfig(names func(clientcmdapi.Config) iter.Seq[string]) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.Kube.ToRawKubeConfigLoader().RawConfig()
		return offer(slices.Collect(names(config)), typed)
	}
}

func (c Names) Contexts() cobra.CompletionFunc {
	return c.FromKubeconfig(func(config clientcmdapi.Config) iter.Seq[string] { return maps.Keys(config.Contexts) })
}

func (c Names) Namespaces() cobra.CompletionFunc {
	return c.ClusterWide(&corev1.Namespace{})
}

// ClusterWide offers the names of a kind that has no namespace.
func (c Names) ClusterWide(example runtime.Object) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(c.names(cmd.Context(), example, ""), typed)
	}
}

// Nodes offers those that are not yet among the arguments.
func (c Names) Nodes(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	names := c.names(cmd.Context(), &corev1.Node{}, "")
	return offer(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(given, name) }), typed)
}

// OnePod offers the namespace's pods, as a first argument only.
func (c Names) OnePod(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(given) > 0 {
		return offer(nil, typed)
	}
	return offer(prefixed(typed[:strings.Index(typed, "/")+1], c.inNamespace(cmd.Context(), &corev1.Pod{})), typed)
}

// OneSync offers the namespace's Syncs, as a first argument only.
func (c Names) OneSync(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(given) > 0 {
		return offer(nil, typed)
	}
	return offer(c.inNamespace(cmd.Context(), &v1alpha1.Sync{}), typed)
}

// Typed completes TYPE/NAME for the kinds of the examples, the type first.
func (c Names) Typed(examples ...runtime.Object) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		word, _, hasType := strings.Cut(typed, "/")
		var kinds []string
		for _, example := range examples {
			kind := strings.TrimSuffix(cluster.ResourceOf(example).Resource, "s")
			if hasType && kind == strings.TrimSuffix(word, "s") {
				return offer(prefixed(word+"/", c.inNamespace(cmd.Context(), example)), typed)
			}
			kinds = append(kinds, kind+"/")
		}
		kinds, directive := offer(kinds, typed)
		return kinds, directive | cobra.ShellCompDirectiveNoSpace
	}
}

func (c Names) inNamespace(ctx context.Context, example runtime.Object) []string {
	namespace, _, err := c.Kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil
	}
	return c.names(ctx, example, namespace)
}

func (c Names) names(ctx context.Context, example runtime.Object, namespace string) (names []string) {
	cfg, err := c.Kube.ToRESTConfig()
	if err != nil {
		return nil
	}
	cfg.QPS = -1
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	pages := pager.New(func(ctx context.Context, query metav1.ListOptions) (runtime.Object, error) {
		return client.Resource(cluster.ResourceOf(example)).Namespace(namespace).List(ctx, query)
	})
	// The names that came before an error are still worth offering.
	_ = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		names = append(names, item.(metav1.Object).GetName())
		return nil
	})
	return names
}
