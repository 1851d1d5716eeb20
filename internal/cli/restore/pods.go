package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	pollEvery = 250 * time.Millisecond
	// slowStart is how long a pod may be starting before its events are read.
	slowStart = 10 * time.Second
)

// A task is a pod that runs `stow-mover kept` on a claim.
type task struct {
	claim  *corev1.PersistentVolumeClaim
	writes bool
	// secret has the certificate, if the task needs one.
	secret string
	// args start with the subcommand. The volume's directory follows them.
	args []string
}

func flag(name, value string) string { return "--" + name + "=" + value }

// start runs a task as the Sync's receiver runs, since that is who can use the copy's files.
func (j *job) start(ctx context.Context, t task) (*corev1.Pod, error) {
	if claims.IsBlock(t.claim) {
		return nil, fmt.Errorf("claim %s has volumeMode Block, and so no files", t.claim.Name)
	}
	record, err := attempts.Read(j.sync, j.client.Now())
	if err != nil {
		return nil, err
	} else if record.Image.Name == "" {
		return nil, fmt.Errorf("the manager has not recorded its image on Sync %s yet; kubectl stow doctor says whether it runs", j.sync.Name)
	}
	mover := moverpod.SyncMover{
		Owner: j.sync, Claim: t.claim, SecretName: t.secret,
		Image: moverpod.Image{Name: record.Image.Name, PullPolicy: corev1.PullPolicy(record.Image.PullPolicy), PullSecrets: record.Image.PullSecrets},
	}
	// Admission still judges the pod of a user who may not read the namespace.
	if namespace, _ := cluster.Get[corev1.Namespace](ctx, j.client, "", j.sync.Namespace); namespace != nil {
		mover.Tenancy = moverpod.TenancyOf(namespace)
	}
	stored := moverpod.Identity(record.Identities[0]).Lasting()
	mover.Identity = stored.Next(stored.Claim, moverpod.Application{}, j.sync.Spec.Pod.SecurityContext, mover.Tenancy)
	if err := j.joinUsers(ctx, &mover); err != nil {
		return nil, err
	}
	pod := mover.Visitor(t.writes, func(dir, tlsDir string) []string {
		return slices.Concat([]string{keptapi.Command}, t.args, []string{
			flag(keptapi.FlagTLSDir, tlsDir), flag(keptapi.FlagResultFile, corev1.TerminationMessagePathDefault), dir,
		})
	})
	return pod, j.createTemporary(ctx, pod)
}

// joinUsers has a mover follow the pods that have its claim now.
func (j *job) joinUsers(ctx context.Context, mover *moverpod.SyncMover) error {
	claim, user := mover.Claim, ""
	err := cluster.Each(ctx, j.client, claim.Namespace, cluster.Where(cluster.LivePods), func(pod *corev1.Pod) {
		if pod.Spec.NodeName == "" || !slices.Contains(claims.OfPod(pod), claim.Name) {
			return
		}
		if user = pod.Name; !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) {
			mover.Node = pod.Spec.NodeName
		}
		if pod.Labels[v1alpha1.LabelRole] != string(v1alpha1.RoleMover) {
			mover.SELinux = moverpod.ApplicationOf(pod, claim.Name).SELinux
		}
	})
	if err == nil && user != "" && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
		return fmt.Errorf("claim %s is ReadWriteOncePod, and pod %s uses it; stop that pod first, or suspend its Sync if it is a mover", claim.Name, user)
	}
	return err
}

// await returns a pod once it has ended or, with running, has an address. It says what keeps one from starting.
func (j *job) await(ctx context.Context, pod *corev1.Pod, running bool) (*corev1.Pod, moverapi.Result, error) {
	said, looked := "", time.Now()
	for {
		seen, err := cluster.Get[corev1.Pod](ctx, j.client, pod.Namespace, pod.Name)
		if ctx.Err() != nil {
			return nil, moverapi.Result{}, output.ErrInterrupted
		} else if seen == nil {
			return nil, moverapi.Result{}, cmp.Or(err, fmt.Errorf("pod %s was deleted", pod.Name))
		}
		state := moverpod.StateOf(seen)
		if state.Phase == moverpod.Starting && time.Since(looked) > slowStart {
			// Without its events the pod only goes unexplained.
			events, _ := cluster.List[corev1.Event](ctx, j.client, pod.Namespace, cluster.Where(fields.OneTermEqualSelector("involvedObject.uid", string(pod.UID))))
			state, looked = moverpod.StuckByEvents(seen, events), time.Now()
		}
		switch {
		case state.Phase == moverpod.Failed:
			return nil, state.Result, errors.New(state.Cause.Message)
		case state.Phase == moverpod.Succeeded, running && state.Phase == moverpod.Running && seen.Status.PodIP != "":
			return seen, state.Result, nil
		case state.Phase == moverpod.Stuck && state.Cause.Message != said:
			said = state.Cause.Message
			output.PrintNotes(j.errOut, []string{said})
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		}
	}
}
