package importer

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushData makes a file's content and length durable.
func flushData(f *os.File) error {
	return os.NewSyscallError("flush "+f.Name(), unix.Fdatasync(int(f.Fd())))
}

// flushFilesystem makes everything on f's filesystem durable, at the price of one flush.
func flushFilesystem(f *os.File) error {
	return os.NewSyscallError("flush the filesystem of "+f.Name(), unix.Syncfs(int(f.Fd())))
}

// startWriteback is a hint: the next flush reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// dropCache is a hint that a file's flushed start will not be read soon. Its
// pages then serve the next writes, and push out no other program's cache.
func dropCache(f *os.File, length int64) {
	_ = unix.Fadvise(int(f.Fd()), 0, length, unix.FADV_DONTNEED)
}
