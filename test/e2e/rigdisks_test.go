//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/test/e2e/rig"
)

// The writer puts each number in two places, one after the other. So at any one moment they are at most one apart.
func TestRigSnapshotsAreOneMoment(t *testing.T) {
	s := rig.Shared(t)
	nodes, namespace := s.Nodes(), s.Namespace("")
	files, raw := rig.DiskClaim(namespace, "files", "32Mi", corev1.PersistentVolumeFilesystem), rig.DiskClaim(namespace, "raw", "32Mi", corev1.PersistentVolumeBlock)
	files.Spec.AccessModes[0] = corev1.ReadWriteOncePod
	s.Create(files, raw)
	writer := s.Pod(namespace, "writer", `trap exit TERM
		put() { printf '%15d\n' $i | dd of=$1 bs=1M seek=$2 conv=notrunc,fsync 2>/dev/null; }
		for i in $(seq 100000); do put /files/first 0; put /files/second 0; put /dev/raw 0; put /dev/raw 31; touch /tmp/begun; sleep 0.02; done`)
	s.Start(rig.OnNode(rig.AttachClaim(rig.MountClaim(writer, files.Name), raw.Name), nodes[0].Name))
	s.Eventually(func(ctx context.Context) error {
		_, err := s.Exec(ctx, writer, "test", "-e", "/tmp/begun")
		return err
	})

	s.Restore(files, "old-files")
	s.Restore(raw, "old-raw")
	reader := s.Pod(namespace, "reader", `cat /old-files/first /old-files/second; head -c 16 /dev/old-raw; dd if=/dev/old-raw bs=16 skip=$((31 << 16)) count=1 2>/dev/null`)
	got := s.Complete(rig.OnNode(rig.AttachClaim(rig.MountClaim(reader, "old-files"), "old-raw"), nodes[1].Name))
	var a, b, c, d int
	if _, err := fmt.Sscan(got, &a, &b, &c, &d); err != nil || b < 1 || d < 1 || a != b && a != b+1 || c != d && c != d+1 {
		t.Fatalf("the snapshots have %q: %v", got, err)
	}

	// Once the volume is detached by force, the writer goes on and the volume does not.
	second := filepath.Join(s.ClaimDir(files), "second")
	attachment := s.Kubectl("get", "volumeattachments", "-o", `jsonpath={.items[?(@.spec.source.persistentVolumeName=="`+files.Spec.VolumeName+`")].metadata.name}`)
	s.Kubectl("delete", "volumeattachment", attachment)
	detached, err := os.ReadFile(second)
	s.Must(err)
	s.Eventually(func(ctx context.Context) error {
		now, err := s.Exec(ctx, writer, "cat", "/files/second")
		if err == nil && now == string(detached) {
			return fmt.Errorf("the writer is still at %s", now)
		}
		return err
	})
	if now, err := os.ReadFile(second); err != nil || !bytes.Equal(now, detached) {
		t.Errorf("a detached node has written the volume from %q to %q: %v", detached, now, err)
	}
}
