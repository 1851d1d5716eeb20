package tree

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Identity stays the same across mounts and reboots, and differs for another directory or filesystem.
func (d *Dir) Identity() (string, error) {
	var st unix.Statx_t
	if err := unix.Statx(d.fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &st); err == nil && st.Mask&unix.STATX_BTIME != 0 {
		return fmt.Sprintf("%d@%d.%09d", st.Ino, st.Btime.Sec, st.Btime.Nsec), nil
	}
	var old unix.Stat_t
	err := call("stat", d.Path("."), func() error { return unix.Fstat(d.fd, &old) })
	return fmt.Sprint(old.Ino), err
}

// FlushFilesystem makes everything on the directory's filesystem durable.
func (d *Dir) FlushFilesystem() error {
	return call("flush the filesystem of", d.Path("."), func() error { return unix.Syncfs(d.fd) })
}

// HasACLs reports whether the directory's filesystem has POSIX ACLs.
func (d *Dir) HasACLs() bool {
	_, err := unix.Fgetxattr(d.fd, "system.posix_acl_access", nil)
	return err == nil || errors.Is(err, unix.ENODATA)
}

// WriteBack starts to write a file's dirty pages, if it can. A write through
// mmap changes the file's time only if the page is clean.
func (d *Dir) WriteBack(name string) {
	if f, err := d.OpenFile(name, unix.O_RDONLY); err == nil {
		_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
		_ = f.Close()
	}
}

// Mapping says how writes through mmap show on the directory's filesystem.
func (d *Dir) Mapping() Mapping {
	var st unix.Statfs_t
	if unix.Fstatfs(d.fd, &st) != nil {
		return ShowsLate
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
		return ShowsAfterWriteBack
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return NeverShows
	}
	return ShowsLate
}

// Mount is the same for directories between which a file can be renamed.
func (d *Dir) Mount() uint64 {
	var st unix.Statx_t
	if unix.Statx(d.fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st) != nil {
		var old unix.Stat_t
		_ = unix.Fstat(d.fd, &old) // An open directory can always be described.
		return widen(old.Dev)
	}
	return st.Mnt_id<<40 ^ unix.Mkdev(st.Dev_major, st.Dev_minor)
}

// noListAt is set before Linux 6.13, and under a seccomp profile of that age.
var noListAt atomic.Bool

// listXattrs saves the kernel the walk along the whole path where it can, which is most of the cost.
func (d *Dir) listXattrs(name string, list []byte) (int, error) {
	if text, err := unix.BytePtrFromString(name); err == nil && !noListAt.Load() {
		n, _, errno := unix.Syscall6(unix.SYS_LISTXATTRAT, uintptr(d.fd), uintptr(unsafe.Pointer(text)), unix.AT_SYMLINK_NOFOLLOW,
			uintptr(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list)), 0)
		if errno == 0 {
			return int(n), nil
		}
		noListAt.Store(errno == unix.ENOSYS || errno == unix.EPERM)
	}
	return unix.Llistxattr(d.Path(name), list)
}
