// Package restore is kubectl stow kept and kubectl stow restore, which list and
// bring back what a Sync has kept: the files in its trash, and its snapshots.
//
// The image has no shell and the user may not exec, so volumes are reached by short-lived pods that run `stow-mover kept`.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes/scheme"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/complete"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func init() { utilruntime.Must(snapshotv1.AddToScheme(scheme.Scheme)) }

const (
	neededRights = "It takes the rights of the role edit: to create pods and read their logs, and to create Secrets and claims. Snapshots also take the right to read VolumeSnapshots."
	// cleanUpWithin bounds the removal of what a command made, which goes on after an interrupt.
	cleanUpWithin = 15 * time.Second
)

// NewKeptCommand makes kubectl stow kept.
func NewKeptCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:   "kept SYNC [PATH]",
		Short: "List the deleted files and the snapshots that a Sync has kept",
		Long: `List the deleted files and the snapshots that a Sync has kept.

Run it where the Sync's target is. It starts a pod that reads the target, and removes that again.`,
		Example: `  kubectl stow kept uploads -n shop
  kubectl stow kept uploads invoices/2026 -n shop -o json`,
		PreRunE: func(*cobra.Command, []string) error { return format.Validate() },
	}
	format.AddFlag(cmd)
	bind(cmd, kube, func(ctx context.Context, j *job, path string) error { return j.list(ctx, cmp.Or(path, "."), format) })
	return cmd
}

// NewRestoreCommand makes kubectl stow restore.
func NewRestoreCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var r request
	cmd := &cobra.Command{
		Use:   "restore SYNC [PATH]",
		Short: "Bring a deleted file or a snapshot back into a claim",
		Long: `Bring a deleted file or a snapshot back into a claim.

PATH is a file or a directory, from the root of the volume. It comes from the Sync's
trash, or with --snapshot from there, and no file that exists is overwritten. With
--snapshot and no PATH, the whole snapshot becomes a new claim.`,
		Example: `  kubectl stow restore uploads invoices/17.pdf -n shop
  kubectl stow restore uploads config.yaml --snapshot uploads-20260504-120000 --to config.old.yaml
  kubectl stow restore db --snapshot db-20260504-120000 --into db-at-noon`,
	}
	f := cmd.Flags()
	f.StringVar(&r.into, "into", "", "The claim to bring it into. For a PATH, the default is the Sync's source.")
	f.StringVar(&r.snapshot, "snapshot", "", "The Sync's VolumeSnapshot to take it from.")
	f.StringVar(&r.batch, "batch", "", "Take only the versions of this batch of the trash, and not the newest.")
	f.StringVar(&r.to, "to", "", "The path that it gets in the claim, in place of PATH.")
	f.BoolVar(&r.overwrite, "overwrite", false, "Replace files that exist. No other pod may be writing the claim.")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "batch")
	bind(cmd, kube, func(ctx context.Context, j *job, path string) error {
		switch r.path = path; {
		case path != "":
			return j.restoreFiles(ctx, r)
		case r.snapshot == "":
			return errors.New("give a PATH or --snapshot; kubectl stow kept lists both")
		case r.into == "" || r.overwrite || r.to != "":
			return errors.New("a whole snapshot becomes a new claim, so name that with --into, and give neither --to nor --overwrite")
		}
		return j.restoreSnapshot(ctx, r)
	})
	return cmd
}

func bind(cmd *cobra.Command, kube *genericclioptions.ConfigFlags, run func(ctx context.Context, j *job, path string) error) {
	cmd.Args, cmd.ValidArgsFunction = cobra.RangeArgs(1, 2), complete.Names{Kube: kube}.OneSync
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := sides.SyncName(args[0])
		var path string
		if err == nil && len(args) > 1 {
			path, err = keptapi.CleanPath(args[1])
		}
		if err := cmp.Or(err, moverapi.RefuseEmptyFlags(cmd.Flags())); err != nil {
			return err
		}
		j := &job{out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr()}
		if j.client, err = cluster.Connect(kube); err != nil {
			return err
		}
		if err = j.find(cmd.Context(), name); err == nil {
			err = run(cmd.Context(), j, path)
		}
		return cluster.ExplainAccess(errors.Join(err, j.cleanUp(cmd.Context())), neededRights)
	}
}

// A job is one run of either command.
type job struct {
	out, errOut io.Writer
	client      *cluster.Client
	sync        *v1alpha1.Sync
	// target is nil if the claim is gone, which its snapshots outlast.
	target *corev1.PersistentVolumeClaim
	// temporary are the objects to remove at the end.
	temporary []cluster.Object
}

func (j *job) find(ctx context.Context, name string) (err error) {
	switch j.sync, err = cluster.Get[v1alpha1.Sync](ctx, j.client, j.client.Namespace, name); {
	case err != nil:
		return err
	case j.sync == nil:
		return fmt.Errorf("there is no Sync %s in namespace %s", name, j.client.Namespace)
	case j.sync.Spec.Target.ClaimName == "":
		return fmt.Errorf("the Sync %s sends to another side, and that has the trash and the snapshots; give its --context or --namespace", name)
	}
	j.target, err = j.claim(ctx, j.sync.Spec.Target.ClaimName)
	return err
}

func (j *job) claim(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	return cluster.Get[corev1.PersistentVolumeClaim](ctx, j.client, j.sync.Namespace, name)
}

// createTemporary also gives the object to the Sync, so that it goes with that if this process is killed.
func (j *job) createTemporary(ctx context.Context, object cluster.Object) error {
	object.SetNamespace(j.sync.Namespace)
	name := "sync-" + j.sync.Name
	if _, isClaim := object.(*corev1.PersistentVolumeClaim); isClaim {
		// Under this name the manager has its volume deleted with it, even if the class retains others.
		name = claims.SnapshotName(j.sync.Name)
	}
	object.SetName(name + "-undo-" + rand.String(5))
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Sync", Name: j.sync.Name, UID: j.sync.UID}})
	// An interrupt must not leave it unknown whether the object exists.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWithin)
	defer cancel()
	err := j.client.Create(ctx, object)
	if err == nil {
		j.temporary = append(j.temporary, object)
	}
	return err
}

func (j *job) cleanUp(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWithin)
	defer cancel()
	for _, object := range slices.Backward(j.temporary) {
		err = errors.Join(err, j.client.Delete(ctx, object))
	}
	return err
}
