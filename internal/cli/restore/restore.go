package restore

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"strconv"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/synclock"
	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

// A request is what the user has asked of restore.
type request struct {
	path, to, into  string
	snapshot, batch string
	overwrite       bool
}

// claimFrom builds a claim like the target, with a snapshot's data and no name.
func (j *job) claimFrom(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	snapshot, err := cluster.Get[snapshotv1.VolumeSnapshot](ctx, j.client, j.sync.Namespace, name)
	switch {
	case err != nil:
		return nil, err
	case snapshot == nil || snapshot.Labels[v1alpha1.LabelSync] != j.sync.Name || name == claims.SnapshotName(j.sync.Name):
		return nil, fmt.Errorf("the Sync %s has no snapshot %q; kubectl stow kept lists those that it has", j.sync.Name, name)
	// One with no label was good, and has been taken out of retention.
	case !slices.Contains([]string{"", v1alpha1.SnapshotGood}, snapshot.Labels[v1alpha1.LabelSnapshot]) || snapshot.DeletionTimestamp != nil:
		return nil, fmt.Errorf("snapshot %s is not a good one: it is still being made, or is being deleted", name)
	case j.target == nil:
		return nil, fmt.Errorf("claim %s is gone, so the snapshot's storage class is not known; create a claim with %s as its dataSource", j.sync.Spec.Target.ClaimName, name)
	}
	like := j.target.Spec
	size := *like.Resources.Requests.Storage()
	if status := snapshot.Status; status != nil && status.RestoreSize != nil && status.RestoreSize.Cmp(size) > 0 {
		size = *status.RestoreSize
	}
	return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: like.AccessModes, StorageClassName: like.StorageClassName, VolumeMode: like.VolumeMode,
		Resources:  corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		DataSource: &corev1.TypedLocalObjectReference{APIGroup: new(snapshotv1.GroupName), Kind: "VolumeSnapshot", Name: name},
	}}, nil
}

func (j *job) restoreSnapshot(ctx context.Context, r request) error {
	claim, err := j.claimFrom(ctx, r.snapshot)
	if err != nil {
		return err
	}
	claim.ObjectMeta = metav1.ObjectMeta{Namespace: j.sync.Namespace, Name: r.into}
	if err := j.client.Create(ctx, claim); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("claim %s exists, and a whole snapshot goes only into a new one; give another name, or a PATH to bring into it", r.into)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(j.out, "Created claim %s from snapshot %s. Keep that snapshot until the claim is bound, which may take a pod that uses it.\n", r.into, r.snapshot)
	return err
}

// destination refuses a claim that a Sync would overwrite, and that writing would promote.
func (j *job) destination(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	if name = cmp.Or(name, j.sync.Spec.Source.ClaimName); name == "" {
		return nil, fmt.Errorf("the source of Sync %s is elsewhere, so name a claim of this namespace with --into", j.sync.Name)
	}
	claim, err := j.claim(ctx, name)
	if claim == nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no claim %q in namespace %s", name, j.sync.Namespace))
	}
	lock := synclock.Lock{Name: name, Claim: claim}
	err = cluster.Each(ctx, j.client, claim.Namespace, cluster.Where(fields.OneTermEqualSelector(synclock.SyncsByTarget, name)), func(sync *v1alpha1.Sync) { lock.Sync = sync.Name })
	if err == nil && lock.Why() != "" {
		err = fmt.Errorf("claim %s is a Sync's target or is on standby, so nothing may write it; name the application's claim with --into", name)
	}
	return claim, err
}

// checkIdle refuses a claim with a writer, which would go on writing the files that were replaced, and lose that.
func (j *job) checkIdle(ctx context.Context, claim string) error {
	var writers []string
	err := cluster.Each(ctx, j.client, j.sync.Namespace, cluster.Where(cluster.LivePods), func(pod *corev1.Pod) {
		if slices.Contains(claims.WrittenBy(pod), claim) {
			writers = append(writers, pod.Name)
		}
	})
	if err == nil && len(writers) > 0 {
		err = fmt.Errorf("pod %s writes claim %s, and may have the files open; stop it before you give --overwrite, or give --to another path", output.SomeOf(writers), claim)
	}
	return err
}

func (j *job) restoreFiles(ctx context.Context, r request) error {
	to, err := keptapi.CleanPath(cmp.Or(r.to, r.path))
	if err != nil {
		return err
	}
	into, err := j.destination(ctx, r.into)
	if err == nil && r.overwrite {
		err = j.checkIdle(ctx, into.Name)
	}
	if err != nil {
		return err
	}
	serve := task{claim: j.target, args: []string{keptapi.ServeCommand, flag(keptapi.FlagPath, r.path), flag(keptapi.FlagListen, moverapi.SyncListenAddress)}}
	switch {
	case r.snapshot != "":
		serve.args = append(serve.args, flag(keptapi.FlagTree, "true"))
		if serve.claim, err = j.claimFrom(ctx, r.snapshot); err == nil {
			err = j.createTemporary(ctx, serve.claim)
		}
	case j.target == nil:
		err = fmt.Errorf("claim %s is gone, and the trash with it", j.sync.Spec.Target.ClaimName)
	case r.batch != "":
		serve.args = append(serve.args, flag(keptapi.FlagBatch, r.batch))
	}
	if err == nil {
		serve.secret, err = j.createSecret(ctx)
	}
	if err != nil {
		return err
	}
	server, err := j.start(ctx, serve)
	if err == nil {
		server, _, err = j.await(ctx, server, true)
	}
	if err != nil {
		return err
	}
	fetcher, err := j.start(ctx, task{claim: into, writes: true, secret: serve.secret, args: []string{
		keptapi.FetchCommand, flag(keptapi.FlagTo, to), flag(keptapi.FlagOverwrite, strconv.FormatBool(r.overwrite)),
		net.JoinHostPort(server.Status.PodIP, strconv.Itoa(moverapi.SyncPort)),
	}})
	if err != nil {
		return err
	}
	_, result, err := j.await(ctx, fetcher, false)
	if err == nil {
		_, err = fmt.Fprintf(j.out, "Brought %s of %d bytes back to %q in claim %s.\n", output.Count(int(result.Files), "file"), result.Bytes, to, into.Name)
	}
	return err
}

func (j *job) createSecret(ctx context.Context) (name string, err error) {
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: keptapi.ServerName}, Hosts: []string{keptapi.ServerName}, Client: true})
	if err != nil {
		return "", err
	}
	secret := &corev1.Secret{Type: corev1.SecretTypeTLS, Data: map[string][]byte{moverapi.KeyTLSCert: pair.Cert, moverapi.KeyTLSKey: pair.Key}}
	err = j.createTemporary(ctx, secret)
	return secret.Name, err
}
