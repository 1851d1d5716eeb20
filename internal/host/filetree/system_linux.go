package filetree

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func bypassCache(f *os.File, bypass bool) error {
	flags := unix.O_NOATIME
	if bypass {
		flags |= unix.O_DIRECT
	}
	// Where the cache must be used, this keeps the pages from passing for popular.
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_NOREUSE)
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}

func flushFilesystem(f *os.File) error { return unix.Syncfs(int(f.Fd())) }

func changedAt(st *syscall.Stat_t) int64 { return st.Ctim.Nano() }

var corruption = []error{unix.EIO, unix.EBADMSG, unix.EUCLEAN}
