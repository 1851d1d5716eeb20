// Package csi is a storage driver whose volumes need attaching, for tests on real
// kubelets. It runs in the test process, as each node's plugin and as the attacher.
//
// A volume is one directory that all nodes reach. Each node stages it as the upper
// layer of an overlay. That gives the node a filesystem of its own, which can be
// made read-only under its running containers while other nodes go on writing.
package csi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

// Driver takes a volume's handle to be the name of its PersistentVolume. A node
// cannot write a volume that was detached from it.
type Driver struct {
	Name string
	// Quorum also refuses the writes of a node for as long as it is cut off.
	Quorum bool
	// Root contains the volumes. Every node sees it at RootOnNode.
	Root, RootOnNode string

	mu    sync.Mutex
	nodes map[string]*node
}

type node struct {
	*sandbox.Machine
	cutOff   bool
	attached map[string]bool
	// staged gives each volume's mount point.
	staged map[string]string
}

// CreateVolume makes a volume that any user can write.
func (d *Driver) CreateVolume(volume string) error {
	if err := os.MkdirAll(d.Dir(volume), 0o750); err != nil {
		return err
	}
	return os.Chmod(d.Dir(volume), 0o777)
}

// Dir is where this process finds a volume's files.
func (d *Driver) Dir(volume string) string {
	return filepath.Join(d.Root, volume, "data")
}

// SetCutOff tells the storage that it has lost or regained a node.
func (d *Driver) SetCutOff(ctx context.Context, nodeName string, cutOff bool) error {
	return d.onNode(nodeName, func(n *node) error {
		n.cutOff = cutOff
		var errs []error
		for volume := range n.staged {
			errs = append(errs, d.enforce(ctx, n, volume))
		}
		return errors.Join(errs...)
	})
}

func (d *Driver) setAttached(ctx context.Context, nodeName, volume string, attached bool) error {
	return d.onNode(nodeName, func(n *node) error {
		n.attached[volume] = attached
		return d.enforce(ctx, n, volume)
	})
}

func (d *Driver) onNode(name string, change func(*node) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.nodes[name] == nil {
		return fmt.Errorf("%s does not serve the node %q", d.Name, name)
	}
	return change(d.nodes[name])
}

// enforce lets the node write the volume, or stops it.
func (d *Driver) enforce(ctx context.Context, n *node, volume string) error {
	staging, ok := n.staged[volume]
	if !ok {
		return nil
	}
	mode := "rw"
	if !n.attached[volume] || d.Quorum && n.cutOff {
		mode = "ro"
	}
	// It is refused while a file is open for writing, so writers must close theirs now and then.
	return process.Poll(ctx, time.Minute, func(ctx context.Context) error {
		return n.run(ctx, "mount", "-o", "remount,"+mode, "overlay", staging)
	})
}

func (n *node) run(ctx context.Context, argv ...string) error {
	// A mount that was interrupted may or may not have happened.
	_, err := process.Output(n.Command(context.WithoutCancel(ctx), argv...))
	return err
}
