package filelist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
)

// maxDepth bounds the open directories. No path within PATH_MAX is deeper.
const maxDepth = 2048

var errStopped = errors.New("stopped")

// Walk yields all that is in a tree, in a list's order and without sums. It
// follows no symlink, and has the names of the directories that it is in in
// memory. What a list cannot have, such as a device, is an error that wraps ErrInvalid.
func Walk(ctx context.Context, root *os.Root) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := walk(ctx, root, "", yield); err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

func walk(ctx context.Context, dir *os.Root, prefix string, yield func(Entry, error) bool) error {
	if strings.Count(prefix, "/") > maxDepth {
		return fmt.Errorf("%w: directories are nested more than %d deep", ErrInvalid, maxDepth)
	}
	names, err := sortedNames(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		e, err := describe(dir, prefix, name)
		if err != nil {
			return err
		}
		if !yield(e, nil) {
			return errStopped
		}
		if e.Kind != Dir {
			continue
		}
		child, err := dir.OpenRoot(strings.TrimSuffix(name, "/"))
		if err != nil {
			return err
		}
		if err := errors.Join(walk(ctx, child, e.Path, yield), child.Close()); err != nil {
			return err
		}
	}
	return nil
}

// sortedNames ends a directory's name in a slash, which puts it where its contents belong.
func sortedNames(dir *os.Root) (names []string, err error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	for {
		entries, err := f.ReadDir(256)
		if errors.Is(err, io.EOF) {
			slices.Sort(names)
			return names, nil
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := entry.Name()
			if entry.IsDir() {
				name += "/"
			}
			names = append(names, name)
		}
	}
}

func describe(dir *os.Root, prefix, name string) (Entry, error) {
	e := Entry{Path: prefix + name}
	info, err := dir.Lstat(strings.TrimSuffix(name, "/"))
	if err != nil {
		return e, err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		e.Kind = Dir
	case fs.ModeSymlink:
		e.Kind = Symlink
		e.Target, err = dir.Readlink(name)
	case 0:
		if e.Kind, e.Size, e.ModTime = File, info.Size(), info.ModTime().Unix(); info.Mode()&0o100 != 0 {
			e.Kind = Executable
		}
	default:
		err = fmt.Errorf("%w: %.200q is neither a file, a directory nor a symlink", ErrInvalid, e.Path)
	}
	return e, err
}
