package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

const mebibyte = 1 << 20

// writeFile writes real blocks, of bytes that no filesystem can compress away.
func writeFile(path string, mebibytes int) error {
	block := make([]byte, mebibyte)
	_, _ = rand.Read(block) // It cannot fail.
	f, err := os.Create(filepath.Clean(path))
	if err != nil {
		return err
	}
	for i := 0; i < mebibytes && err == nil; i++ {
		_, err = f.Write(block)
	}
	return errors.Join(err, f.Close())
}

// usedBytes adds up the files under dir, so that the demo need not take the agent's word.
func usedBytes(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}

var fullNodes = []string{"node-2", "node-5"}

func fillerPath(s *stage, node string) string {
	return filepath.Join(s.Node(node).PoolDir(cluster.DataPool), "old-backup.bin")
}

func reportsLessRoom(disk *v1alpha1.NodeDisk, than int64) bool {
	for _, filesystem := range disk.Status.Filesystems {
		for _, pool := range filesystem.Pools {
			if pool.Name == cluster.DataPool && pool.Cap != nil {
				// An agent need not report the last few bytes of a change.
				return pool.Cap.FreeBytes-pool.Cap.MarginBytes < than
			}
		}
	}
	return false
}

// fill writes real files on the fullNodes, and waits until their agents report less than that much room.
func (s *stage) fill(ctx context.Context, mebibytes int, room int64) error {
	for _, node := range fullNodes {
		if err := writeFile(fillerPath(s, node), mebibytes); err != nil {
			return err
		}
	}
	return process.Poll(ctx, patience, func(ctx context.Context) error {
		for _, node := range fullNodes {
			disk := &v1alpha1.NodeDisk{}
			if err := s.Client.Get(ctx, client.ObjectKey{Name: node}, disk); err != nil {
				return err
			}
			if !reportsLessRoom(disk, room) {
				return fmt.Errorf("the agent on %s has not reported the files: %s", node, disk.Status.Summary)
			}
		}
		return nil
	})
}

func (s *stage) poolsAreEmpty(context.Context) error {
	for _, spec := range cluster.DefaultNodes() {
		if used, err := usedBytes(s.Node(spec.Name).PoolDir(cluster.DataPool)); err != nil || used > 0 {
			return errors.Join(fmt.Errorf("%s still has %d bytes", spec.Name, used), err)
		}
	}
	return nil
}
