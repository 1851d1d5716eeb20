// Package rootfs puts an image's extracted layers together, and finds the part
// of the result that is wanted.
//
// Everything happens under one os.Root, whose content is not trusted. Layers are
// merged as overlayfs shows them, so no symlink is followed on the way. Where one
// is read, it is read as it would be inside the container.
package rootfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	// whiteout, before a name, deletes that name from the layers below.
	whiteout = ".wh."
	// opaque deletes all that the layers below have in its directory.
	opaque = ".wh..wh..opq"
)

// Merge moves the content of the directory upper into the directory lower, and
// leaves upper to be removed. With whiteouts, it applies those and drops them.
func Merge(ctx context.Context, root *os.Root, upper, lower string, whiteouts bool) error {
	names, err := sortedNames(ctx, root, upper)
	if err != nil {
		return err
	}
	if whiteouts {
		// First, as they never apply to their own layer.
		if err := applyWhiteouts(ctx, root, names, lower); err != nil {
			return err
		}
	}
	for _, name := range names {
		if whiteouts && strings.HasPrefix(name, whiteout) {
			continue
		}
		from, to := path.Join(upper, name), path.Join(lower, name)
		if info, statErr := root.Lstat(to); statErr == nil && info.IsDir() && isDir(name) {
			err = Merge(ctx, root, from, to, whiteouts)
		} else if err = root.RemoveAll(to); err == nil {
			if err = root.Rename(from, to); err == nil && whiteouts && isDir(name) {
				err = dropWhiteouts(ctx, root, to)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func applyWhiteouts(ctx context.Context, root *os.Root, names []string, lower string) (err error) {
	var hidden []string
	for _, name := range names {
		if name, found := strings.CutPrefix(strings.TrimSuffix(name, "/"), whiteout); found && name != "" && name != "." && name != ".." {
			hidden = append(hidden, name)
		}
	}
	if slices.Contains(names, opaque) {
		if hidden, err = sortedNames(ctx, root, lower); err != nil {
			return err
		}
	}
	for _, name := range hidden {
		if err := root.RemoveAll(path.Join(lower, name)); err != nil {
			return err
		}
	}
	return nil
}

// dropWhiteouts is for a directory with nothing below it.
func dropWhiteouts(ctx context.Context, root *os.Root, dir string) error {
	names, err := sortedNames(ctx, root, dir)
	for _, name := range names {
		switch {
		case err != nil:
		case strings.HasPrefix(name, whiteout):
			err = root.RemoveAll(path.Join(dir, name))
		case isDir(name):
			err = dropWhiteouts(ctx, root, path.Join(dir, name))
		}
	}
	return err
}

// sortedNames ends each directory's name in a slash, so that a walk meets whole paths in ascending order.
func sortedNames(ctx context.Context, root *os.Root, dir string) ([]string, error) {
	f, err := root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	var names []string
	for err == nil {
		var entries []fs.DirEntry
		if entries, err = f.ReadDir(1024); err == nil {
			err = ctx.Err()
		}
		for _, e := range entries {
			if e.IsDir() {
				names = append(names, e.Name()+"/")
			} else {
				names = append(names, e.Name())
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func isDir(name string) bool { return strings.HasSuffix(name, "/") }
