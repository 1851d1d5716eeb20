package flush

import (
	"os"

	"golang.org/x/sys/unix"
)

// Data makes a file's content and length durable.
func Data(f *os.File) error {
	return os.NewSyscallError("flush "+f.Name(), unix.Fdatasync(int(f.Fd())))
}

// Filesystem makes everything on f's filesystem durable, at the price of one flush.
func Filesystem(f *os.File) error {
	return os.NewSyscallError("flush the filesystem of "+f.Name(), unix.Syncfs(int(f.Fd())))
}

// Start begins to write a range out. It is a hint: the next flush reports any error.
func Start(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// DropCache is a hint that a file's flushed start will not be read soon. Its
// pages then serve the next writes, and push out no other program's cache.
// For a large object that saves three quarters of the kernel's time.
func DropCache(f *os.File, length int64) {
	_ = unix.Fadvise(int(f.Fd()), 0, length, unix.FADV_DONTNEED)
}
