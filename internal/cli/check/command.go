// Package check is kubectl stow check, which says what happens to each workload when its node is lost.
package check

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

type options struct {
	files                                 []string
	recursive, fromCluster, allNamespaces bool
	selector                              string
	scope                                 scope
	failOn                                failureRules
	allowEmpty                            bool
	output                                output.Format
}

func NewCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o options
	names := complete.Names{Kube: kube}
	cmd := &cobra.Command{
		Use:   "check [-f FILE | TYPE/NAME...]",
		Short: "Say what happens to each workload when its node is lost",
		Long: `Say what happens to each workload when its node is lost, and which volumes decide that.

With -f it reads manifests, and needs no cluster: give it the workloads with
their Profile, claims, volumes and storage classes. Without -f it reads the cluster.

The exit status is 2 if --fail-on finds something, 1 if the check could not be
made, and otherwise 0.`,
		Example: `  kubectl stow check -f deploy/ -R
  helm template shop ./chart | kubectl stow check -f - -f profile.yaml -f classes.yaml --fail-on Mixed,Violation
  kubectl stow check -f db.yaml -n shop --from-cluster
  kubectl stow check -A --fail-on NoHold
  kubectl stow check statefulset/db -o json`,
		ValidArgsFunction: names.Typed(workloadKinds...),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("profile") && o.scope.profile == "" {
				return errors.New("--profile is empty; name a Profile, or leave the flag out")
			}
			if err := o.complete(args, *kube.Namespace); err != nil {
				return err
			}
			inv, notes, err := o.read(cmd.Context(), kube, cmd.InOrStdin())
			output.PrintNotes(cmd.ErrOrStderr(), notes)
			if err != nil {
				return err
			}
			findings, notes, err := evaluate(inv, o.scope)
			if err == nil || len(findings) > 0 {
				err = errors.Join(err, o.print(cmd.OutOrStdout(), findings))
			}
			output.PrintNotes(cmd.ErrOrStderr(), notes)
			if err != nil {
				return err
			}
			return o.failOn.apply(findings, o.allowEmpty)
		},
	}
	f := cmd.Flags()
	f.StringArrayVarP(&o.files, "filename", "f", nil, "A file or folder of manifests, or - for standard input; may be repeated.")
	f.BoolVarP(&o.recursive, "recursive", "R", false, "Also read the folders within folders.")
	f.BoolVar(&o.fromCluster, "from-cluster", false, "Take the namespaces, Profiles, claims, volumes and classes that the files lack from the cluster.")
	f.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Check every namespace of the cluster.")
	f.StringVarP(&o.selector, "selector", "l", "", "Check only the workloads that match this label query.")
	f.StringVar(&o.scope.profile, "profile", "", "The Profile for namespaces that are not known to name one.")
	f.BoolVar(&o.scope.showUnselected, "show-unselected", false, "Also list the workloads that no Profile selects. They never fail the check.")
	f.StringSliceVar((*[]string)(&o.failOn), "fail-on", nil, "Exit with status 2 on any of these: "+failureChoices()+".")
	f.BoolVar(&o.allowEmpty, "allow-empty", false, "Let --fail-on pass when no workload is selected.")
	complete.Flag(cmd, "fail-on", complete.List(allFailureRules()...))
	complete.Flag(cmd, "profile", names.ClusterWide(&v1alpha1.Profile{}))
	o.output.AddFlag(cmd)
	return cmd
}

func (o *options) complete(args []string, namespace string) (err error) {
	offline := len(o.files) > 0
	switch {
	case offline && len(args) > 0:
		return fmt.Errorf("unexpected argument %q; each file needs its own -f, or give their folder", args[0])
	case offline && o.allNamespaces:
		return errors.New("-A is for a cluster; with -f, every namespace in the files is checked")
	case slices.Contains(o.files, ""):
		return errors.New("-f was given an empty name")
	case !offline && (o.recursive || o.fromCluster):
		return errors.New("-R and --from-cluster are only for -f")
	case len(args) > 0 && (o.allNamespaces || o.selector != ""):
		return errors.New("names do not go with -A or a selector")
	case o.allowEmpty && len(o.failOn) == 0:
		return errors.New("--allow-empty is only for --fail-on")
	}
	if err := cluster.ValidateNamespace(namespace); err != nil {
		return err
	}
	if o.scope.selector, err = cluster.ParseSelector(o.selector, "app=db"); err != nil {
		return err
	}
	if o.scope.names, err = parseWorkloadNames(args); err != nil {
		return err
	}
	return errors.Join(o.output.Validate(), o.failOn.normalize())
}

func (o *options) print(out io.Writer, findings []finding) error {
	return o.output.Write(out, findings, func(p output.Painter) string { return renderFindings(findings, p) })
}
