// Package explain is kubectl stow explain, which says why a pod waits or is where it is, and what to do.
package explain

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod waits or is where it is, and what to do",
		Long: `Say why a pod waits or why it is on its node, what the webhook changed,
what happens if its node is lost, and what to do.

It needs only the right to get the pod. It names each part that it could not read.`,
		Example: `  kubectl stow explain store-0 -n shop
  kubectl stow explain pod/store-0 -o json`,
		ValidArgsFunction: complete.Names{Kube: kube}.OnePod,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := parsePodName(args)
			if err = errors.Join(err, format.Validate()); err != nil {
				return err
			}
			c, err := cluster.Connect(kube)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			pod, err := cluster.Get[corev1.Pod](ctx, c, c.Namespace, name)
			if err != nil {
				return cluster.ExplainAccess(err, "kubectl stow explain needs to get the pod")
			}
			if pod == nil {
				return fmt.Errorf("no pod %q in namespace %s; if its workload cannot create it, see: kubectl events -n %s --types Warning", name, c.Namespace, c.Namespace)
			}
			e := explainPod(pod, newReader(ctx, c, pod))
			if ctx.Err() != nil {
				return output.ErrInterrupted
			}
			e.inContext(*kube.Context)
			return format.Write(cmd.OutOrStdout(), e, e.render)
		},
	}
	format.AddFlag(cmd)
	return cmd
}

func parsePodName(args []string) (string, error) {
	words := strings.Split(strings.Join(args, "/"), "/")
	switch {
	case len(words) == 1 && words[0] != "":
		return words[0], nil
	case len(words) == 2 && (words[0] == "pod" || words[0] == "pods" || words[0] == "po"):
		return words[1], nil
	}
	return "", errors.New("name one pod, as in: kubectl stow explain store-0; for a workload use kubectl stow check, and for an Import, Dataset or Sync use kubectl stow status")
}

// inContext keeps the commands in the context that was explained, as another cluster may have the same names.
func (e *explanation) inContext(context string) {
	for i := range e.Advice {
		if r := &e.Advice[i]; r.Command != "" && context != "" {
			r.Command += " --context=" + shellWord(context)
		}
	}
}

var plainWord = regexp.MustCompile(`^[\w@:/.-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
