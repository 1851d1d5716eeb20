//go:build !linux

package tree

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Identity stays the same across mounts and reboots, and differs for another directory.
func (d *Dir) Identity() (string, error) {
	var st unix.Stat_t
	err := call("stat", d.Path("."), func() error { return unix.Fstat(d.fd, &st) })
	return fmt.Sprint(st.Ino), err
}

// FlushFilesystem has no syncfs to call. On macOS, File.Sync then empties the drive's cache.
func (d *Dir) FlushFilesystem() error {
	if err := call("flush", d.Path("."), unix.Sync); err != nil {
		return err
	}
	return d.file.Sync()
}

// HasACLs is false, as these systems' ACLs are not Linux's.
func (d *Dir) HasACLs() bool { return false }

// WriteBack has no sync_file_range to call.
func (d *Dir) WriteBack(string) {}

// Mapping allows for the lack of WriteBack.
func (d *Dir) Mapping() Mapping { return ShowsLate }

// Mount is the same for directories between which a file can be renamed.
func (d *Dir) Mount() uint64 {
	var st unix.Stat_t
	_ = unix.Fstat(d.fd, &st) // An open directory can always be described.
	return widen(st.Dev)
}

func (d *Dir) listXattrs(name string, list []byte) (int, error) {
	return unix.Llistxattr(d.Path(name), list)
}
