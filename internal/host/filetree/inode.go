package filetree

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Inode identifies a file, whichever of its hard links it is reached by.
type Inode struct{ device, number uint64 }

// InodeOf is that of a file on a real filesystem.
//
//nolint:unconvert // The fields' types differ between systems.
func InodeOf(info fs.FileInfo) Inode { return Inode{uint64(stat(info).Dev), stat(info).Ino} }

// Links is how many names a file has.
func Links(info fs.FileInfo) int64 { return max(1, int64(stat(info).Nlink)) }

// WrittenAt is when a file was last written, in nanoseconds. A new link or mode does
// not move it, and an archive's date in the future counts as the time of unpacking.
func WrittenAt(info fs.FileInfo) int64 {
	return min(info.ModTime().UnixNano(), changedAt(stat(info)))
}

// WasWrittenLast reports whether the last change to a file was a write, which sets both of its times alike.
func WasWrittenLast(info fs.FileInfo) bool { return info.ModTime().UnixNano() == changedAt(stat(info)) }

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// IsCorruption reports whether an error says that the disk or the filesystem has lost what was read.
func IsCorruption(err error) bool {
	return slices.ContainsFunc(corruption, func(known error) bool { return errors.Is(err, known) })
}

// Flush puts all of a tree on the disk, with the rest of its filesystem.
func Flush(dir *os.Root) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(flushFilesystem(f), f.Close())
}
