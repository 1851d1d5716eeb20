// Package tree reads and changes a directory tree without ever following a
// symlink. It also has what both sides must know of one: the format in which a
// sender lists it, and which names are a database's work files.
package tree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Dir is an open directory. Its methods take one name, never a path. os.Root
// would follow a symlink that stays inside, as one into the mover's state does.
type Dir struct {
	file *os.File
	fd   int
	// restore is the mode to put back on Close, if altered.
	restore uint32
	altered bool
	scanned bool
}

const dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// Open opens the root of a tree.
func Open(path string) (*Dir, error) { return open(unix.AT_FDCWD, path, path, dirFlags) }

func open(at int, name, path string, flags int) (*Dir, error) {
	var fd int
	if err := call("open", path, func() (err error) { fd, err = unix.Openat(at, name, flags, 0); return err }); err != nil {
		return nil, err
	}
	return &Dir{file: os.NewFile(uintptr(fd), path), fd: fd}, nil
}

// call retries, as network filesystems let the runtime's signals interrupt them.
func call(op, path string, do func() error) error {
	for {
		if err := do(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
}

// Gone reports whether an error means that a name no longer is what it was.
func Gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// File is the directory itself, until Close.
func (d *Dir) File() *os.File { return d.file }

// Path is for messages and other programs.
func (d *Dir) Path(name string) string { return d.file.Name() + "/" + name }

// Close undoes Unlock.
func (d *Dir) Close() {
	if d.altered {
		_ = unix.Fchmod(d.fd, d.restore) // Otherwise the next full pass sets it.
	}
	_ = d.file.Close() // Nothing was written through it.
}

// Child opens a subdirectory.
func (d *Dir) Child(name string) (*Dir, error) {
	return open(d.fd, name, d.Path(name), dirFlags|unix.O_NOFOLLOW)
}

// Enter is Child for a target, where the mover may own a directory that its mode keeps it out of.
func (d *Dir) Enter(name string) (*Dir, error) {
	info, err := d.Stat(name)
	if err != nil || info.Kind != Directory || info.Mode&0o500 == 0o500 || unix.Fchmodat(d.fd, name, info.Mode|0o700, 0) != nil {
		return d.Child(name)
	}
	child, err := d.Child(name)
	if err == nil {
		child.restore, child.altered = info.Mode, true
	}
	return child, err
}

// Unlock lets the owner change a read-only directory until Close. If it cannot, the change will say so.
func (d *Dir) Unlock() {
	if info, err := d.Stat("."); err == nil && info.Mode&0o700 != 0o700 && unix.Fchmod(d.fd, info.Mode|0o700) == nil {
		d.restore, d.altered = info.Mode, true
	}
}

// Make opens a subdirectory, creating it if need be.
func (d *Dir) Make(name string, mode uint32) (*Dir, error) {
	if _, err := d.Stat(name); Gone(err) {
		d.Unlock()
		if err := call("mkdir", d.Path(name), func() error { return unix.Mkdirat(d.fd, name, mode) }); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return d.Child(name)
}

// OpenFile opens a file that is not a symlink, without blocking on a FIFO.
func (d *Dir) OpenFile(name string, flags int) (*os.File, error) {
	var fd int
	err := call("open", d.Path(name), func() (err error) {
		fd, err = unix.Openat(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NONBLOCK, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), d.Path(name)), nil
}

// Name is an entry of a directory.
type Name struct {
	Name  string
	IsDir bool
}

// Scan visits entries in no order until visit returns false.
func (d *Dir) Scan(visit func(Name) bool) error {
	// Going on from an earlier scan would show an empty directory, and have its copy emptied.
	if d.scanned {
		if _, err := d.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	d.scanned = true
	for {
		batch, err := d.file.ReadDir(256)
		for _, entry := range batch {
			if !visit(Name{entry.Name(), entry.IsDir()}) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Names scans all entries, in the order of their bytes.
func (d *Dir) Names() ([]Name, error) {
	var names []Name
	err := d.Scan(func(n Name) bool { names = append(names, n); return true })
	slices.SortFunc(names, func(a, b Name) int { return strings.Compare(a.Name, b.Name) })
	// A name that is replaced during the scan can come twice.
	return slices.CompactFunc(names, func(a, b Name) bool { return a.Name == b.Name }), err
}

// Empty scans for an entry that is not to be ignored.
func (d *Dir) Empty(ignore func(name string, isDir bool) bool) (bool, error) {
	empty := true
	err := d.Scan(func(n Name) bool { empty = ignore(n.Name, n.IsDir); return empty })
	return empty && err == nil, err
}

// Info is what lstat says.
type Info struct {
	Kind Kind
	// Type and Mode are the two parts of st_mode.
	Type, Mode uint32
	Size       int64
	// MTime and CTime are in nanoseconds since 1970.
	MTime, CTime int64
	UID, GID     uint32
	// Inode tells the files of one tree apart.
	Inode, Links uint64
}

// Stat describes a name.
func (d *Dir) Stat(name string) (Info, error) {
	var st unix.Stat_t
	stat := func() error { return unix.Fstatat(d.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) }
	// A listing does this for every file, so the path is put together only for an error.
	if stat() != nil {
		if err := call("stat", d.Path(name), stat); err != nil {
			return Info{}, err
		}
	}
	info := Info{Kind: Other, Mode: uint32(widen(st.Mode) & 0o7777), Size: st.Size, MTime: st.Mtim.Nano(), Inode: st.Ino ^ widen(st.Dev)<<40, Links: widen(st.Nlink)}
	info.CTime, info.UID, info.GID, info.Type = st.Ctim.Nano(), st.Uid, st.Gid, uint32(widen(st.Mode)&unix.S_IFMT)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		info.Kind = Directory
	case unix.S_IFREG:
		info.Kind = Regular
	}
	return info, nil
}

// widen takes the fields whose type depends on the platform.
func widen[T int32 | int64 | uint16 | uint32 | uint64](n T) uint64 { return uint64(n) }

// Remove deletes a file or an empty directory.
func (d *Dir) Remove(n Name) error {
	flags := 0
	if n.IsDir {
		flags = unix.AT_REMOVEDIR
	}
	return call("delete", d.Path(n.Name), func() error { return unix.Unlinkat(d.fd, n.Name, flags) })
}

// Rename moves a name, replacing any file that has the new one.
func (d *Dir) Rename(name string, to *Dir, newName string) error {
	return call("move", d.Path(name), func() error { return unix.Renameat(d.fd, name, to.fd, newName) })
}

// Link gives a file another name.
func (d *Dir) Link(name string, to *Dir, newName string) error {
	return call("link", d.Path(name), func() error { return unix.Linkat(d.fd, name, to.fd, newName, 0) })
}

// Writable fails unless the mover may make and remove names in the directory, if need be after Unlock.
func (d *Dir) Writable() error {
	d.Unlock()
	return call("write", d.Path("."), func() error { return unix.Faccessat(d.fd, ".", unix.W_OK|unix.X_OK, unix.AT_EACCESS) })
}

// SetMTime sets both times of a name.
func (d *Dir) SetMTime(name string, mtime int64) error {
	t := unix.NsecToTimespec(mtime)
	return call("set the time of", d.Path(name), func() error {
		return unix.UtimesNanoAt(d.fd, name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// Touch has the filesystem give a name the present time by its own clock, and returns that.
func (d *Dir) Touch(name string) (mtime int64, err error) {
	if err := call("touch", d.Path(name), func() error { return unix.UtimesNanoAt(d.fd, name, nil, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return 0, err
	}
	info, err := d.Stat(name)
	return info.MTime, err
}

// Within calls do with the directory at a relative path, which open reaches one name at a time.
func (d *Dir) Within(path string, open func(*Dir, string) (*Dir, error), do func(*Dir) error) error {
	if path == "" {
		return do(d)
	}
	name, rest, _ := strings.Cut(path, "/")
	child, err := open(d, name)
	if err != nil {
		return err
	}
	defer child.Close()
	return child.Within(rest, open, do)
}

// Room is a filesystem's size and what is free of it. Inodes is zero if it has no limit.
type Room struct{ Bytes, FreeBytes, Inodes, FreeInodes uint64 }

// Room describes the directory's filesystem, without the blocks that it reserves.
func (d *Dir) Room() (Room, error) {
	var st unix.Statfs_t
	if err := call("measure", d.Path("."), func() error { return unix.Fstatfs(d.fd, &st) }); err != nil {
		return Room{}, err
	}
	block := widen(st.Bsize)
	return Room{Bytes: (st.Blocks - st.Bfree + st.Bavail) * block, FreeBytes: st.Bavail * block, Inodes: st.Files, FreeInodes: st.Ffree}, nil
}
