// Package csi has storage drivers whose volumes need attaching, for tests on real
// kubelets. A driver runs in the test process, as each node's plugin and as the attacher.
//
// Its volumes are Directories, which can be made read-only under a node's running
// containers, or Disks, which the real CSI sidecars provision and take snapshots of.
package csi

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

// Storage has a driver's volumes.
type Storage interface {
	// Path is where this process finds a volume's files, or its device.
	Path(volume string) string

	// mount gives a node the volume's filesystem.
	mount(ctx context.Context, n *node, volume, staging string) error
	// setWritable lets a node that has staged the volume write it, or stops it.
	setWritable(ctx context.Context, n *node, volume string, writable bool) error
}

// Driver takes a volume's handle to be the name of its PersistentVolume. A node
// cannot write a volume that was detached from it.
type Driver struct {
	Name string
	// Quorum also refuses the writes of a node for as long as it is cut off. It needs Directories.
	Quorum bool
	Storage

	mu    sync.Mutex
	nodes map[string]*node
}

type node struct {
	*sandbox.Machine
	name     string
	cutOff   bool
	attached map[string]bool
	// staged gives each volume's mount point, which is empty for a block volume.
	staged map[string]string
}

// SetCutOff tells the storage that it has lost or regained a node.
func (d *Driver) SetCutOff(ctx context.Context, nodeName string, cutOff bool) error {
	return d.onNode(nodeName, func(n *node) error {
		if n.cutOff = cutOff; !d.Quorum {
			return nil
		}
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
	if _, staged := n.staged[volume]; !staged {
		return nil
	}
	refused := !n.attached[volume] || d.Quorum && n.cutOff
	return d.setWritable(ctx, n, volume, !refused)
}

func (n *node) run(ctx context.Context, argv ...string) error {
	// A mount that was interrupted may or may not have happened.
	_, err := process.Output(n.Command(context.WithoutCancel(ctx), argv...))
	return err
}
