//go:build !linux

package flush

import (
	"os"

	"golang.org/x/sys/unix"
)

// Data makes a file's content and length durable.
func Data(f *os.File) error { return f.Sync() }

// Filesystem has no syncfs to call. On macOS, File.Sync then empties the drive's cache.
func Filesystem(f *os.File) error {
	if err := unix.Sync(); err != nil {
		return os.NewSyscallError("sync", err)
	}
	return f.Sync()
}

// Start is a hint that only Linux takes.
func Start(*os.File, int64, int64) {}

// DropCache is a hint that only Linux takes.
func DropCache(*os.File, int64) {}
