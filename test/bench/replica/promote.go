package replica

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

// dataName is that of each side's claim, pod, Secret and Sync.
const dataName = "data"

// A side is a namespace that stands for a cluster. Its claim has borrowed the tree from one of the rig's directories.
type side struct {
	*cluster.Cluster
	namespace string
	pod       *corev1.Pod
	// dir is the claim's, tree where the files are in it, and home where they go back to.
	dir, tree, home string
}

// Promote times kubectl stow promote, from the stop of the source's writer until the copy may be used.
// The Syncs have the slow link between them, and begin with the copy that was seeded for the tool.
func (r *Rig) Promote(ctx context.Context, c *cluster.Cluster, seeded Tool) (took time.Duration, err error) {
	source, ok := r.source.(*tree)
	if !ok {
		return 0, errors.New("the source is no tree")
	}
	from, to := &side{Cluster: c}, &side{Cluster: c}
	defer func() { err = errors.Join(err, from.close(), to.close()) }()
	if err := errors.Join(
		from.open(ctx, filepath.Join(r.work, "sender"), filepath.Join(source.dir, source.top())),
		to.open(ctx, filepath.Join(r.work, "receiver"), filepath.Join(r.seeded[seeded.Name], source.top())),
	); err != nil {
		return 0, err
	}
	if err := to.stopPod(ctx); err != nil {
		return 0, err
	}

	var receiver atomic.Value
	slow, err := newLink(ctx, func() string { return receiver.Load().(string) })
	if err != nil {
		return 0, err
	}
	defer slow.close()
	secret := v1alpha1.SecretReference{Name: dataName}
	if err := to.createSync(ctx, v1alpha1.SyncSource{Listen: &v1alpha1.SyncListen{SecretRef: secret}}, v1alpha1.SyncTarget{ClaimName: dataName}); err != nil {
		return 0, err
	}
	pod := &corev1.Pod{}
	if err := to.await(ctx, "sync-"+dataName+"-receiver", pod, func() bool { return pod.Status.PodIP != "" }); err != nil {
		return 0, err
	}
	receiver.Store(process.Address(pod.Status.PodIP, moverapi.SyncPort))
	if err := from.createSync(ctx, v1alpha1.SyncSource{ClaimName: dataName}, v1alpha1.SyncTarget{Remote: &v1alpha1.SyncRemote{Address: slow.address(), SecretRef: secret}}); err != nil {
		return 0, err
	}
	if err := errors.Join(from.awaitPass(ctx), to.awaitPass(ctx)); err != nil {
		return 0, err
	}

	syscall.Sync()
	if took, err = timePromote(ctx, from, to); err != nil {
		return 0, err
	}
	return took, source.verify(ctx, to.dir)
}

func timePromote(ctx context.Context, from, to *side) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	cmd := from.Command(ctx, "kubectl-stow", "promote", dataName, "--sender-namespace", from.namespace, "--receiver-namespace", to.namespace)
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	var stopped, usable time.Time
	var said []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		switch said = append(said, lines.Text()); {
		case stopped.IsZero() && strings.HasPrefix(lines.Text(), "Waiting for pod"):
			stopped, err = time.Now(), from.stopPod(ctx)
		case usable.IsZero() && strings.Contains(lines.Text(), "may be used"):
			usable = time.Now()
		}
	}
	if err = errors.Join(err, cmd.Wait()); err == nil && (stopped.IsZero() || usable.Before(stopped)) {
		err = errors.New("it did not wait for the writer and then say that the copy may be used")
	}
	if err != nil {
		return 0, fmt.Errorf("promote: %w; it said %q", err, said)
	}
	return usable.Sub(stopped), nil
}

// open makes a Secret of the files in a directory, and a claim with a pod that writes it. It moves a tree into that.
func (s *side) open(ctx context.Context, certificates, tree string) (err error) {
	if s.namespace, err = s.CreateNamespace(ctx, "promote", map[string]string{v1alpha1.LabelProfile: v1alpha1.DefaultProfileName}); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: s.meta(), Type: corev1.SecretTypeTLS, Data: map[string][]byte{}}
	for _, key := range []string{moverapi.KeyTLSCert, moverapi.KeyTLSKey, moverapi.KeyCA} {
		if secret.Data[key], err = os.ReadFile(filepath.Join(certificates, key)); err != nil {
			return err
		}
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.meta(), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("512Mi")}},
	}}
	s.pod = &corev1.Pod{ObjectMeta: s.meta(), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Image: "app", VolumeMounts: []corev1.VolumeMount{{Name: dataName, MountPath: "/data"}}}},
		Volumes: []corev1.Volume{{Name: dataName, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: dataName},
		}}},
	}}
	if err := errors.Join(s.Client.Create(ctx, secret), s.Client.Create(ctx, claim), s.Client.Create(ctx, s.pod)); err != nil {
		return err
	}
	if err := s.await(ctx, dataName, s.pod, func() bool { return s.pod.Status.Phase == corev1.PodRunning }); err != nil {
		return err
	}
	if s.dir, err = s.ClaimDir(ctx, s.namespace, dataName); err != nil {
		return err
	}
	borrowed := filepath.Join(s.dir, filepath.Base(tree))
	if err = os.Rename(tree, borrowed); err == nil {
		s.tree, s.home = borrowed, tree
	}
	return err
}

// close gives the tree back once no mover is left. The rest goes with the cluster.
func (s *side) close() error {
	if s.tree == "" {
		return nil
	}
	ctx, in := context.Background(), client.InNamespace(s.namespace)
	err := errors.Join(s.Client.DeleteAllOf(ctx, &v1alpha1.Sync{}, in), process.Poll(ctx, lagPatience, func(ctx context.Context) error {
		pods := &corev1.PodList{}
		if err := s.Client.List(ctx, pods, in, client.HasLabels{v1alpha1.LabelSync}); err != nil || len(pods.Items) == 0 {
			return err
		}
		return errors.New("a mover is left")
	}))
	return errors.Join(err, os.Rename(s.tree, s.home))
}

func (s *side) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: dataName}
}

func (s *side) stopPod(ctx context.Context) error {
	return s.Client.Delete(ctx, s.pod, client.GracePeriodSeconds(0))
}

func (s *side) createSync(ctx context.Context, source v1alpha1.SyncSource, target v1alpha1.SyncTarget) error {
	return s.Client.Create(ctx, &v1alpha1.Sync{ObjectMeta: s.meta(), Spec: v1alpha1.SyncSpec{Source: source, Target: target}})
}

func (s *side) awaitPass(ctx context.Context) error {
	sync := &v1alpha1.Sync{}
	return s.await(ctx, dataName, sync, func() bool {
		return sync.Status.Passes > 0 && meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionReady)
	})
}

// await reads an object again, in place, until it is as wanted.
func (s *side) await(ctx context.Context, name string, object client.Object, wanted func() bool) error {
	return process.Poll(ctx, lagPatience, func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, object); err != nil || wanted() {
			return err
		}
		return fmt.Errorf("%s is not ready: %+v", name, object)
	})
}
