package sparse

import (
	"os"

	"golang.org/x/sys/unix"
)

// punchHole frees a range. Unlike a discard, it succeeds on a block device only
// if the range then reads as zeros.
func punchHole(file *os.File, off, length int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, off, length)
}
