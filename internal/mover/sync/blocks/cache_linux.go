package blocks

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// dropCache has a device read anew. Its cache does not see what another node has written, nor a filesystem on it.
func dropCache(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Mode().Type() != fs.ModeDevice {
		return err
	}
	return os.NewSyscallError("fadvise "+file.Name(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
