//go:build !linux

package importer

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushData(f *os.File) error { return f.Sync() }

// flushFilesystem has no syncfs to call. On macOS, File.Sync then empties the drive's cache.
func flushFilesystem(f *os.File) error {
	if err := unix.Sync(); err != nil {
		return os.NewSyscallError("sync", err)
	}
	return f.Sync()
}

func startWriteback(*os.File, int64, int64) {}

func dropCache(*os.File, int64) {}
