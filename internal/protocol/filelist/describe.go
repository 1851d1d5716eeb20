package filelist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrSpecial is for what no list can have, such as a device.
var ErrSpecial = errors.New("is neither a file, a directory nor a symlink")

// Describe gives the entry at path, without its sum and its time. info is from an Lstat in parent.
func Describe(path string, info fs.FileInfo, parent *os.Root) (e Entry, err error) {
	e.Path = path
	switch info.Mode().Type() {
	case fs.ModeDir:
		e.Kind = Dir
	case fs.ModeSymlink: // It is resolved only in a consumer's own container.
		e.Kind = Symlink
		e.Target, err = parent.Readlink(info.Name())
	case 0:
		if e.Kind, e.Size = File, info.Size(); info.Mode()&0o100 != 0 {
			e.Kind = Executable
		}
	default:
		err = fmt.Errorf("%.150q %w", path, ErrSpecial)
	}
	return e, err
}
