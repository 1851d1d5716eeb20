// Package disk measures filesystems and directory trees. It only reads, and any
// of its calls may block for as long as the filesystem does.
package disk

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// Filesystem is the state of the filesystem that contains a directory.
type Filesystem struct {
	// Device is the same for all paths on one filesystem, whatever their mounts.
	Device string
	// Free excludes the blocks that are reserved for root.
	Capacity, Free int64
	// Inodes is zero where there is no fixed number of them.
	Inodes, FreeInodes int64
}

// Stat measures the filesystem that contains dir.
func Stat(dir string) (Filesystem, error) {
	f, err := openDir(dir)
	if err != nil {
		return Filesystem{}, err
	}
	defer func() { _ = f.Close() }()
	var st unix.Statfs_t
	if err := uninterrupted(func() error { return unix.Fstatfs(descriptor(f), &st) }); err != nil {
		return Filesystem{}, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if st.Blocks == 0 {
		return Filesystem{}, fmt.Errorf("the filesystem of %s reports no size", dir)
	}
	device, err := deviceOf(f, &st)
	if err != nil {
		return Filesystem{}, fmt.Errorf("identify the filesystem of %s: %w", dir, err)
	}
	unit := blockSize(&st)
	return Filesystem{
		Device:     device,
		Capacity:   product(st.Blocks, unit),
		Free:       product(min(st.Bavail, st.Blocks), unit),
		Inodes:     product(st.Files, 1),
		FreeInodes: product(min(st.Ffree, st.Files), 1),
	}, nil
}

// IsMount reports whether a name in dir is the root of another mount.
func IsMount(dir, name string) bool {
	f, err := openDir(dir)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	outer, outerErr := statEntry(descriptor(f), ".")
	inner, innerErr := statEntry(descriptor(f), name)
	return outerErr == nil && innerErr == nil && outer.mount != inner.mount
}

// Names returns up to limit of the names in dir.
func Names(dir string, limit int) ([]string, error) {
	f, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	names, err := f.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// product saturates early, since some network filesystems claim to be endless
// and the result must survive arithmetic.
func product(count uint64, unit int64) int64 {
	const limit = math.MaxInt64 / 4
	if count > limit {
		return limit
	}
	if n := int64(count); n <= limit/max(unit, 1) {
		return n * unit
	}
	return limit
}

func openDir(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0) //nolint:gosec // The admin names the pools.
}

func descriptor(f *os.File) int {
	return int(f.Fd()) //nolint:gosec // Descriptors are small.
}

// uninterrupted repeats a call that the Go runtime's own signals cut short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// entry is what a walk needs to know about one file.
type entry struct {
	id    fileID
	mount uint64 // differs across a mount point
	bytes int64
	links uint64
	isDir bool
}

type fileID struct{ device, inode uint64 }

// portableEntry tells mounts apart by device, and so misses a bind mount from the same filesystem.
//
//nolint:gosec,unconvert // The fields' types differ between platforms.
func portableEntry(dir int, name string) (entry, error) {
	var st unix.Stat_t
	if err := uninterrupted(func() error { return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return entry{}, err
	}
	return entry{
		id:    fileID{uint64(st.Dev), st.Ino},
		mount: uint64(st.Dev),
		bytes: st.Blocks * 512,
		links: uint64(st.Nlink),
		isDir: st.Mode&unix.S_IFMT == unix.S_IFDIR,
	}, nil
}

func deviceNumber(f *os.File) (string, error) {
	e, err := portableEntry(descriptor(f), ".")
	return fmt.Sprintf("%d:%d", unix.Major(e.id.device), unix.Minor(e.id.device)), err
}
