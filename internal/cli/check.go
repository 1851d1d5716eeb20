package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/internal/kube/manifest"
)

type checkOptions struct {
	files                                 []string
	recursive, fromCluster, allNamespaces bool
	selector                              string
	scope                                 checkScope
	failOn                                failureRules
	allowEmpty                            bool
	output                                outputFormat
}

func newCheckCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var o checkOptions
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("profile") && o.scope.profile == "" {
				return errors.New("--profile is empty; name a Profile, or leave the flag out")
			}
			if err := o.complete(args, *kube.Namespace); err != nil {
				return err
			}
			inv, notes, err := o.gather(cmd.Context(), kube, cmd.InOrStdin())
			printNotes(cmd.ErrOrStderr(), notes)
			if err != nil {
				return err
			}
			findings, notes, err := survey(inv, o.scope)
			if err == nil || len(findings) > 0 {
				err = errors.Join(err, o.print(cmd.OutOrStdout(), findings))
			}
			printNotes(cmd.ErrOrStderr(), notes)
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
	o.output.addFlag(cmd)
	return cmd
}

func (o *checkOptions) complete(args []string, namespace string) (err error) {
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
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("invalid namespace %q", namespace)
	}
	if o.scope.selector, err = labels.Parse(o.selector); err != nil {
		return fmt.Errorf("invalid selector; write one such as -l app=db: %w", err)
	}
	if o.scope.names, err = parseWorkloadNames(args); err != nil {
		return err
	}
	return errors.Join(o.output.validate(), o.failOn.normalize())
}

// gather opens the kubeconfig only if it needs the cluster.
func (o *checkOptions) gather(ctx context.Context, kube *genericclioptions.ConfigFlags, stdin io.Reader) (*inventory, []string, error) {
	namespace := *kube.Namespace
	files := manifest.Options{Paths: o.files, Recursive: o.recursive, Stdin: stdin, Namespace: namespace}
	if len(o.files) > 0 && !o.fromCluster {
		set, err := readFiles(ctx, files)
		return newInventory(set.Objects, nil, false), set.Notes, err
	}

	cfg, err := kube.ToRESTConfig()
	if err != nil {
		return nil, nil, err
	}
	if namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, nil, err
	}
	c, err := newClients(cfg)
	if err != nil {
		return nil, nil, err
	}
	live := &liveReader{clients: c}
	var set manifest.Set
	switch {
	case o.fromCluster:
		files.Namespace = namespace
		if set, err = readFiles(ctx, files); err == nil {
			err = live.readSurroundings(ctx, workloadNamespaces(set.Objects))
		}
	case o.allNamespaces:
		err = live.readAll(ctx, "")
	default:
		err = live.readAll(ctx, namespace)
	}
	return newInventory(set.Objects, live.objects, true), set.Notes, explainAccess(err, checkNeeds)
}

// readFiles lets Ctrl-C end a wait for standard input, which no context can.
func readFiles(ctx context.Context, o manifest.Options) (manifest.Set, error) {
	var set manifest.Set
	done := make(chan error, 1)
	go func() {
		var err error
		set, err = manifest.Read(o)
		done <- err
	}()
	select {
	case err := <-done:
		return set, err
	case <-ctx.Done():
		return manifest.Set{}, errInterrupted
	}
}

func (o *checkOptions) print(out io.Writer, findings []finding) error {
	return o.output.write(out, findings, func(p painter) string { return renderFindings(findings, p) })
}

func printNotes(errOut io.Writer, notes []string) {
	for _, note := range notes {
		_, _ = fmt.Fprintln(errOut, "note:", printable(note))
	}
}
