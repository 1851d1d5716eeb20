// Package filetree reads a tree of files that a tenant has made: in a fixed order,
// in bounded memory, through no symlink, and from the disk and not the page cache.
package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/host/dirs"
)

const (
	// maxDepth bounds the open directories. No path within PATH_MAX is deeper.
	maxDepth = 2048

	// A walk keeps about namesBudget bytes of names, and lists a larger directory several times.
	namesBudget    = 32 << 20
	minNamesBudget = 8 << 10
	nameOverhead   = 32
)

var (
	// ErrNotDir means that something else is where a directory should be.
	ErrNotDir = errors.New("is not a directory")
	// ErrTooDeep means that no path can name all of a tree.
	ErrTooDeep = fmt.Errorf("directories are nested more than %d deep", maxDepth)
)

// OpenDir opens a directory below parent, and refuses a symlink at every step.
func OpenDir(parent *os.Root, name string) (*os.Root, error) {
	first, rest, nested := strings.Cut(name, "/")
	seen, err := parent.Lstat(first)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, fmt.Errorf("%.100q %w", first, ErrNotDir)
	}
	dir, err := parent.OpenRoot(first)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(fmt.Errorf("%.100q was replaced while it was opened", first), err, dir.Close())
	}
	if !nested {
		return dir, nil
	}
	defer func() { _ = dir.Close() }()
	return OpenDir(dir, rest)
}

// Entry is something that a walk has met.
type Entry struct {
	// Path is relative to the top of the tree. That of a directory ends in a slash.
	Path string
	fs.FileInfo
	// Parent is the directory that contains it. It is open until the next entry.
	Parent *os.Root
}

// Walk yields all that is below top, with the paths in the order of their bytes. It ends after an error.
func Walk(top *os.Root) iter.Seq2[Entry, error] { return walk(top, namesBudget) }

func walk(top *os.Root, budget int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := walkDir(top, "", 0, budget, yield); err != nil && !errors.Is(err, fs.SkipAll) {
			yield(Entry{}, err)
		}
	}
}

func walkDir(dir *os.Root, prefix string, depth, budget int, yield func(Entry, error) bool) error {
	if depth > maxDepth {
		return ErrTooDeep
	}
	for after, more := "", true; more; {
		batch, err := list(dir, after, max(budget/2, minNamesBudget))
		if err != nil {
			return err
		}
		for _, key := range batch.keys {
			if err := visit(dir, prefix, strings.TrimSuffix(key, "/"), depth, budget-batch.bytes, yield); err != nil {
				return err
			}
			after = key
		}
		more = batch.limit != ""
	}
	return nil
}

func visit(dir *os.Root, prefix, name string, depth, budget int, yield func(Entry, error) bool) error {
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	e := Entry{Path: prefix + name, FileInfo: info, Parent: dir}
	if info.IsDir() {
		e.Path += "/"
	}
	if !yield(e, nil) {
		return fs.SkipAll
	}
	if !info.IsDir() {
		return nil
	}
	child, err := OpenDir(dir, name)
	if errors.Is(err, fs.ErrNotExist) { // The caller may delete what it is shown.
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = child.Close() }()
	return walkDir(child, e.Path, depth+1, budget, yield)
}

// A batch is a run of a directory's names, each with a slash if it is a directory's.
type batch struct {
	keys  []string
	bytes int
	// limit is the first key that was left for a later batch, if any was.
	limit string
}

// list returns the first keys that follow after.
func list(dir *os.Root, after string, budget int) (b batch, err error) {
	err = dirs.Each(dir, ".", func(entry fs.DirEntry) error {
		key := entry.Name()
		if entry.IsDir() {
			key += "/"
		}
		if key <= after || b.limit != "" && key >= b.limit {
			return nil
		}
		b.keys = append(b.keys, key)
		if b.bytes += len(key) + nameOverhead; b.bytes > budget {
			b.halve()
		}
		return nil
	})
	slices.Sort(b.keys)
	return b, err
}

func (b *batch) halve() {
	slices.Sort(b.keys)
	half := len(b.keys) / 2
	b.limit = b.keys[half]
	for _, key := range b.keys[half:] {
		b.bytes -= len(key) + nameOverhead
	}
	b.keys = slices.Delete(b.keys, half, len(b.keys))
}
