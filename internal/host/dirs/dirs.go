// Package dirs reads directories that may be too large to keep in memory.
package dirs

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Each visits the entries of a directory in no order, until visit returns an error.
func Each(root *os.Root, dir string, visit func(fs.DirEntry) error) error {
	f, err := root.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for {
		entries, err := f.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, entry := range entries {
			if err == nil {
				err = visit(entry)
			}
		}
		if err != nil {
			return err
		}
	}
}

// EachName is Each for a caller that needs only the names.
func EachName(root *os.Root, dir string, visit func(name string) error) error {
	return Each(root, dir, func(entry fs.DirEntry) error { return visit(entry.Name()) })
}
