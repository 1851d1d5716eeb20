//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/rig"
)

// A pod has the source, as a virtual machine's would, and this process plays its guest: it mounts the disk and writes files.
func TestSyncedBlockClaimIsACleanDisk(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	source, target := rig.DiskClaim(namespace, "disk", "64Mi", corev1.PersistentVolumeBlock), rig.DiskClaim(namespace, "copy", "80Mi", corev1.PersistentVolumeBlock)
	s.Create(source, target)
	s.Start(rig.AttachClaim(s.Pod(namespace, "machine", rig.Idle), source.Name))
	run := func(argv ...string) {
		s.Helper()
		_, err := process.Output(exec.Command(argv[0], argv[1:]...))
		s.Must(err)
	}
	disk, guest := s.ClaimDir(source), t.TempDir()
	run("mkfs.ext4", "-q", "-b", "4096", disk)
	run("mount", disk, guest)
	still := bytes.Repeat([]byte(rand.Text()), 1<<20)
	s.Must(os.WriteFile(filepath.Join(guest, "still"), still, 0o644))
	run("sync", "--file-system", guest)
	writing, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(churn(writing, guest), exec.Command("umount", guest).Run()) }()
	t.Cleanup(stop)

	sync := &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "disk"}, Spec: v1alpha1.SyncSpec{
		Source: v1alpha1.SyncSource{ClaimName: source.Name}, Target: v1alpha1.SyncTarget{ClaimName: target.Name}, Trigger: v1alpha1.SyncTrigger{Manual: "busy"},
	}}
	s.Create(sync)
	awaitPass := func() []byte {
		s.Helper()
		s.Eventually(func(ctx context.Context) error {
			err := s.Client.Get(ctx, client.ObjectKeyFromObject(sync), sync)
			ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
			if err == nil && (ready == nil || ready.ObservedGeneration != sync.Generation || ready.Reason != "Synced" || sync.Status.PointInTime == nil) {
				return fmt.Errorf("the pass is not complete: %+v", sync.Status)
			}
			return err
		})
		image, err := os.ReadFile(s.ClaimDir(target))
		s.Must(err)
		return image
	}

	// The copy is what a crash would have left, so once its journal is replayed nothing is wrong with it.
	crashed := filepath.Join(t.TempDir(), "image")
	s.Must(os.WriteFile(crashed, awaitPass(), 0o600))
	run("e2fsck", "-p", "-E", "journal_only", crashed)
	run("e2fsck", "-f", "-n", crashed)
	if got, err := exec.Command("debugfs", "-R", "cat /still", crashed).Output(); !bytes.Equal(got, still) {
		t.Errorf("the copy has %d bytes of a file that was flushed, or others: %v", len(got), err)
	}

	stop()
	s.Must(<-stopped)
	first := sync.Status.PointInTime.Time
	s.Kubectl("patch", "-n", namespace, "sync", sync.Name, "--type=merge", "--patch", `{"spec":{"trigger":{"manual":"stopped"}}}`)
	got := awaitPass()
	want, err := os.ReadFile(disk)
	s.Must(err)
	if !bytes.HasPrefix(got, want) || !sync.Status.PointInTime.After(first) {
		t.Errorf("the copy of %s is not the source, or is not later than that of %s", sync.Status.PointInTime, first)
	}
}

// churn makes, flushes and replaces files until ctx ends.
func churn(ctx context.Context, dir string) error {
	for i := 0; ctx.Err() == nil; i++ {
		file, err := os.CreateTemp(dir, "")
		if err != nil {
			return err
		}
		_, err = file.Write(bytes.Repeat([]byte(rand.Text()), i%500))
		if err := errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), filepath.Join(dir, strconv.Itoa(i%200)))); err != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}
