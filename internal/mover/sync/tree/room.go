package tree

import "golang.org/x/sys/unix"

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
