package disk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

//nolint:unconvert // The fields' types differ between architectures.
func blockSize(st *unix.Statfs_t) int64 {
	if st.Frsize > 0 {
		return int64(st.Frsize)
	}
	return int64(st.Bsize)
}

// deviceOf gives the device number, which bind mounts share. Each btrfs
// subvolume has a number of its own though they share their space, and only the
// mount table has the number of the whole.
func deviceOf(f *os.File, st *unix.Statfs_t) (string, error) {
	if uint32(st.Type) != unix.BTRFS_SUPER_MAGIC { //nolint:gosec // Magic numbers have 32 bits.
		return deviceNumber(f)
	}
	return mountedDevice(f)
}

func mountedDevice(f *os.File) (string, error) {
	id, err := lookUp(fmt.Sprintf("/proc/self/fdinfo/%d", f.Fd()), "mnt_id:", 1)
	if err != nil {
		return "", err
	}
	return lookUp("/proc/self/mountinfo", id, 2)
}

// lookUp returns a column of the line whose first column is key.
func lookUp(file, key string, column int) (string, error) {
	f, err := os.Open(file) //nolint:gosec // Only files of /proc/self.
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadString('\n')
		if fields := strings.Fields(line); len(fields) > column && fields[0] == key {
			return fields[column], nil
		}
		if errors.Is(err, io.EOF) {
			return "", fmt.Errorf("%s has no line for %s", file, key)
		}
		if err != nil {
			return "", err
		}
	}
}

// statEntry tells mounts apart by their ID where the kernel has it (5.8), which
// stops a walk at bind mounts and lets it into btrfs subvolumes.
func statEntry(dir int, name string) (entry, error) {
	const (
		flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
		mask  = unix.STATX_TYPE | unix.STATX_NLINK | unix.STATX_INO | unix.STATX_BLOCKS | unix.STATX_MNT_ID
	)
	var st unix.Statx_t
	err := uninterrupted(func() error { return unix.Statx(dir, name, flags, mask, &st) })
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel or seccomp profile
		return portableEntry(dir, name)
	}
	if err != nil {
		return entry{}, err
	}
	e := entry{
		id:    fileID{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino},
		mount: st.Mnt_id,
		bytes: product(st.Blocks, 512),
		links: uint64(st.Nlink),
		isDir: st.Mode&unix.S_IFMT == unix.S_IFDIR,
	}
	if st.Mask&unix.STATX_MNT_ID == 0 {
		e.mount = e.id.device
	}
	return e, nil
}
