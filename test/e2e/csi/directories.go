package csi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
)

// Directories are volumes that all nodes reach. Each node stages one as the upper
// layer of an overlay. That gives the node a filesystem of its own, which can be
// made read-only under its running containers while other nodes go on writing.
type Directories struct {
	// Root contains the volumes. Every node sees it at RootOnNode.
	Root, RootOnNode string
}

// Create makes a volume that any user can write.
func (d Directories) Create(volume string) error {
	if err := os.MkdirAll(d.Path(volume), 0o750); err != nil {
		return err
	}
	return os.Chmod(d.Path(volume), 0o777)
}

// Path is where this process finds a volume's files.
func (d Directories) Path(volume string) string {
	return filepath.Join(d.Root, volume, "data")
}

func (d Directories) mount(ctx context.Context, n *node, volume, staging string) error {
	dir := path.Join(d.RootOnNode, volume)
	lower, work := path.Join(dir, "empty"), path.Join(dir, "work-"+n.name)
	if err := errors.Join(os.MkdirAll(n.Path(lower), 0o750), os.MkdirAll(n.Path(work), 0o750)); err != nil {
		return err
	}
	// With an index, the kernel lets only one overlay have the upper layer.
	options := fmt.Sprintf("index=off,lowerdir=%s,upperdir=%s,workdir=%s", lower, path.Join(dir, "data"), work)
	return n.run(ctx, "mount", "-t", "overlay", "-o", options, "overlay", staging)
}

func (Directories) setWritable(ctx context.Context, n *node, volume string, writable bool) error {
	mode := "ro"
	if writable {
		mode = "rw"
	}
	// It is refused while a file is open for writing, so writers must close theirs now and then.
	return process.Poll(ctx, time.Minute, func(ctx context.Context) error {
		return n.run(ctx, "mount", "-o", "remount,"+mode, "overlay", n.staged[volume])
	})
}
