package filetree

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func bypassCache(f *os.File, bypass bool) error {
	on := 0
	if bypass {
		on = 1
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_NOCACHE, on)
	return err
}

func flushFilesystem(f *os.File) error { return errors.Join(unix.Sync(), f.Sync()) }

func changedAt(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

var corruption = []error{unix.EIO}
