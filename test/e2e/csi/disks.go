package csi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	spec "github.com/container-storage-interface/spec/lib/go/csi"

	"kubestow.io/kubestow/test/cluster/process"
)

const (
	poolBytes = 64 << 30
	// Barriers would only make the tests wait for this machine's disk: a clone has every write that was completed.
	ext4Options = "nobarrier"
)

// Disks are volumes on loop devices, raw or with ext4, that any node can attach.
//
// Their images lie in an XFS pool, which clones a file in one step. So a snapshot
// is the disk as a crash would leave it, with its filesystem's journal to replay.
type Disks struct {
	// Dir takes the mount points, and ScratchDir the pool's sparse file, which has no name.
	Dir, ScratchDir string

	mu        sync.Mutex
	hasPool   bool
	volumes   map[string]*disk
	snapshots map[string]*spec.Snapshot
}

type disk struct {
	bytes int64
	block bool
	// device is kept open, as it goes with its last user.
	device *os.File
}

// Path is where this process finds a volume's files, or its device.
func (d *Disks) Path(volume string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v := d.volumes[volume]; v != nil && v.block {
		return v.device.Name()
	}
	return d.mountPoint(volume)
}

func (d *Disks) mountPoint(volume string) string { return filepath.Join(d.Dir, "volumes", volume) }

// image is the file of a volume or of a snapshot.
func (d *Disks) image(name string) string { return filepath.Join(d.Dir, "pool", name) }

// ensurePool waits for the first volume, so that other scenarios run on a kernel without XFS.
func (d *Disks) ensurePool() error {
	if d.hasPool {
		return nil
	}
	file := filepath.Join(d.ScratchDir, "pool.disk")
	defer func() { _ = os.Remove(file) }()
	err := runAll(
		[]string{"truncate", "--size", strconv.FormatInt(poolBytes, 10), file},
		[]string{"mkfs.xfs", "-q", "-K", "-m", "reflink=1", file},
		[]string{"mount", "-t", "xfs", "-o", "loop,X-mount.mkdir", file, d.image("")})
	d.hasPool, d.volumes, d.snapshots = err == nil, map[string]*disk{}, map[string]*spec.Snapshot{}
	return err
}

// create makes a blank volume, or one from the snapshot if that is not empty.
func (d *Disks) create(volume string, v *disk, snapshot string) error {
	image := d.image(volume)
	var commands [][]string
	if snapshot != "" {
		commands = append(commands, cloneCommand(d.image(snapshot), image))
	}
	commands = append(commands, []string{"truncate", "--size", strconv.FormatInt(v.bytes, 10), image})
	if snapshot == "" && !v.block {
		commands = append(commands, []string{"mkfs.ext4", "-q", "-F", "-b", "4096", image})
	}
	if err := runAll(commands...); err != nil {
		return err
	}
	return d.open(volume, v)
}

// open gives the volume's image a device, and mounts its filesystem for this process.
func (d *Disks) open(volume string, v *disk) error {
	name, err := process.Output(exec.Command("losetup", "--find", "--show", d.image(volume)))
	if err != nil {
		return err
	}
	name = strings.TrimSpace(name)
	v.device, err = os.Open(name)
	// A device that is open is only marked, and is detached when its last user has gone.
	if err := errors.Join(err, runAll([]string{"losetup", "--detach", name})); err != nil {
		return err
	}
	if !v.block {
		if err := runAll([]string{"mount", "-t", "ext4", "-o", ext4Options + ",X-mount.mkdir", name, d.mountPoint(volume)}); err != nil {
			return errors.Join(err, v.device.Close())
		}
	}
	d.volumes[volume] = v
	return nil
}

// remove leaves the device to any node that still uses it.
func (d *Disks) remove(volume string) error {
	v := d.volumes[volume]
	if !v.block {
		if err := runAll([]string{"umount", "--lazy", d.mountPoint(volume)}); err != nil {
			return err
		}
	}
	delete(d.volumes, volume)
	return errors.Join(v.device.Close(), os.Remove(d.image(volume)))
}

// cut clones a volume, with all that was written before the call. Its writers go on meanwhile.
func (d *Disks) cut(volume, name string) error {
	flush := []string{"sync", "--file-system", d.mountPoint(volume)}
	if v := d.volumes[volume]; v.block {
		flush = []string{"sync", v.device.Name()}
	}
	return runAll(flush, cloneCommand(d.image(volume), d.image(name)))
}

// mount shares one instance of the filesystem between this process and the nodes.
func (d *Disks) mount(ctx context.Context, n *node, volume, staging string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	v := d.volumes[volume]
	if v == nil {
		return fmt.Errorf("there is no volume %s", volume)
	}
	return n.run(ctx, "mount", "-t", "ext4", "-o", ext4Options, v.device.Name(), staging)
}

// setWritable cannot take a device away from running containers. So the volume goes on as
// a clone, and what the node still writes goes to an image that nothing will read again.
func (d *Disks) setWritable(_ context.Context, _ *node, volume string, writable bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	v, clone := d.volumes[volume], volume+".next"
	if writable || v == nil {
		return nil
	}
	if err := d.cut(volume, clone); err != nil {
		return err
	}
	if err := errors.Join(d.remove(volume), os.Rename(d.image(clone), d.image(volume))); err != nil {
		return err
	}
	return d.open(volume, v)
}

func cloneCommand(from, to string) []string { return []string{"cp", "--reflink=always", from, to} }

// runAll runs commands until one fails. They take no context, as half of them would be of no use.
func runAll(commands ...[]string) error {
	for _, argv := range commands {
		if _, err := process.Output(exec.Command(argv[0], argv[1:]...)); err != nil {
			return err
		}
	}
	return nil
}
