package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func blockSize(st *unix.Statfs_t) int64 { return int64(st.Bsize) }

func deviceOf(f *os.File, _ *unix.Statfs_t) (string, error) { return deviceNumber(f) }

func statEntry(dir int, name string) (entry, error) { return portableEntry(dir, name) }
