package tree

import (
	"bytes"
	"errors"
	"hash/fnv"
	"slices"

	"golang.org/x/sys/unix"
)

// Attributes are what a copy keeps of a name besides its content and time.
type Attributes struct {
	// Mode has the type's bits too, and so is never zero.
	Mode, UID, GID uint32
	// Extra is a hash of a symlink's target, or of the extended attributes that are Kept. It is zero if there are none.
	Extra uint64
}

const (
	// UnknownExtra could not be read, and so equals nothing.
	UnknownExtra = 1
	// UnchangedExtra was not read, as the file has not changed since the last complete pass.
	UnchangedExtra = 2
)

// IsDevice reports whether the name is of a kind that is never copied.
func (a Attributes) IsDevice() bool {
	return a.Mode&unix.S_IFMT == unix.S_IFBLK || a.Mode&unix.S_IFMT == unix.S_IFCHR
}

// Kept says which extended attributes a transfer keeps.
type Kept struct {
	Xattrs bool `json:"xattrs,omitempty"`
	ACLs   bool `json:"acls,omitempty"`
}

// names takes what listxattr gives, and returns those that are kept, in order.
func (k Kept) names(list []byte) (names []string) {
	for name := range bytes.SplitSeq(list, []byte{0}) {
		if k.Xattrs && bytes.HasPrefix(name, []byte("user.")) || k.ACLs && bytes.HasPrefix(name, []byte("system.posix_acl_")) {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names
}

// sized asks a system call for the length of its answer, and then for the answer.
func sized(get func([]byte) (int, error)) ([]byte, error) {
	n, err := get(nil)
	if errors.Is(err, unix.ENOTSUP) || err == nil && n == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	answer := make([]byte, n)
	if n, err = get(answer); err != nil {
		return nil, err
	}
	return answer[:n], nil
}

// Attributes completes what Stat has said of a name.
func (d *Dir) Attributes(name string, info Info, kept Kept) Attributes {
	a := Attributes{Mode: info.Type | info.Mode, UID: info.UID, GID: info.GID}
	var extra []byte
	var err error
	if info.Type == unix.S_IFLNK {
		// A symlink's own mode depends on the system, and means nothing.
		a.Mode = info.Type
		extra, err = d.readLink(name, info.Size)
	} else if kept != (Kept{}) {
		extra, err = d.readXattrs(name, kept)
	}
	if err != nil {
		a.Extra = UnknownExtra
	} else if len(extra) > 0 {
		h := fnv.New64a()
		_, _ = h.Write(extra) // A hash never fails.
		a.Extra = h.Sum64()
	}
	return a
}

func (d *Dir) readLink(name string, size int64) ([]byte, error) {
	target := make([]byte, max(size, unix.PathMax))
	n, err := unix.Readlinkat(d.fd, name, target)
	return target[:max(n, 0)], err
}

func (d *Dir) readXattrs(name string, kept Kept) (all []byte, err error) {
	list, err := sized(func(b []byte) (int, error) { return d.listXattrs(name, b) })
	if len(list) == 0 {
		return nil, err
	}
	for _, key := range kept.names(list) {
		value, err := sized(func(b []byte) (int, error) { return unix.Lgetxattr(d.Path(name), key, b) })
		if err != nil {
			return nil, err
		}
		all = slices.Concat(all, []byte(key), []byte{0, byte(len(value)), byte(len(value) >> 8)}, value)
	}
	return all, nil
}

// Imitate gives the directory the owner and the kept extended attributes of another.
func (d *Dir) Imitate(model *Dir, kept Kept) error {
	want, err := model.Stat(".")
	if err != nil {
		return err
	}
	d.Unlock()
	if have, _ := d.Stat("."); have.UID != want.UID || have.GID != want.GID {
		// As with rsync, an owner that the mover cannot give is no failure.
		_ = unix.Fchown(d.fd, int(want.UID), int(want.GID))
	}
	return call("set the attributes of", d.Path("."), func() error {
		old, oldErr := sized(func(b []byte) (int, error) { return unix.Flistxattr(d.fd, b) })
		list, err := sized(func(b []byte) (int, error) { return unix.Flistxattr(model.fd, b) })
		err = errors.Join(err, oldErr)
		keys := kept.names(list)
		for _, key := range kept.names(old) {
			if !slices.Contains(keys, key) {
				err = errors.Join(err, unix.Fremovexattr(d.fd, key))
			}
		}
		// An ACL may take away the right to write the others, and sorts before them.
		for _, key := range slices.Backward(keys) {
			value, failed := sized(func(b []byte) (int, error) { return unix.Fgetxattr(model.fd, key, b) })
			if failed == nil {
				failed = unix.Fsetxattr(d.fd, key, value, 0)
			}
			err = errors.Join(err, failed)
		}
		return err
	})
}

// SetMode gives the directory a mode, which Close then leaves.
func (d *Dir) SetMode(mode uint32) error {
	d.altered = false
	return call("set the mode of", d.Path("."), func() error { return unix.Fchmod(d.fd, mode) })
}

// Mapping is how a write through mmap shows in a file's times, if its page was dirty already.
type Mapping int

// The kinds of Mapping.
const (
	// ShowsAfterWriteBack means that after Dir.WriteBack the next write shows.
	ShowsAfterWriteBack Mapping = iota
	// ShowsLate means that one shows only after the kernel has written the page in its own time.
	ShowsLate
	// NeverShows is for a filesystem in memory.
	NeverShows
)
