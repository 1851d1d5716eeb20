// Package kept is `stow-mover kept`: it lists what a receiver has kept aside in a
// target, and moves such files, or those of a snapshot, into another volume.
//
// The two volumes may be on different nodes, so one mover serves the files as a tar and another fetches them.
package kept

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"kubestow.io/kubestow/internal/mover/sync/batches"
	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const trashDir, retainedDir = batches.Dir + "/" + batches.Trash, batches.Dir + "/" + batches.Retained

// maxListing keeps a listing inside the part of a log that kubelet serves.
const maxListing = 4 << 20

// A batch is a directory with files under their old paths. Its File is what they have in common.
type batch struct {
	keptapi.File
	dir string
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// names are sorted. Unlike io/fs, it takes any bytes for a path.
func names(root *os.Root, dir string) ([]string, error) {
	f, err := root.Open(dir)
	if isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	all, err := f.Readdirnames(0)
	slices.Sort(all)
	return all, err
}

// allBatches are the newest first.
func allBatches(root *os.Root) (all []batch, err error) {
	for _, dir := range []string{trashDir, retainedDir} {
		found, err := names(root, dir)
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			if began, scratch, ok := batches.Parse(name); ok {
				all = append(all, batch{keptapi.File{Batch: name, Time: began, Retained: dir == retainedDir, Scratch: scratch}, dir + "/" + name})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b batch) int { return b.Time.Compare(a.Time) })
	return all, nil
}

// walk visits a path under base and all below it, a directory first. It passes over what a receiver removes meanwhile.
func walk(root *os.Root, base, name string, visit func(name string, info fs.FileInfo) error) error {
	// A kept symlink points to another place than it did in the tree.
	dir := base
	for step := range strings.SplitSeq(path.Dir(name), "/") {
		dir = path.Join(dir, step)
		if info, err := root.Lstat(dir); isGone(err) || err == nil && !info.IsDir() {
			return nil
		}
	}
	return descend(root, base, name, visit)
}

func descend(root *os.Root, base, name string, visit func(name string, info fs.FileInfo) error) error {
	full := path.Join(base, name)
	if full == moverapi.StateDir || full == "lost+found" {
		return nil
	}
	info, err := root.Lstat(full)
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := visit(name, info); err != nil || !info.IsDir() {
		return err
	}
	children, err := names(root, full)
	for i := 0; i < len(children) && err == nil; i++ {
		err = descend(root, base, path.Join(name, children[i]), visit)
	}
	return err
}

// List prints the kept files at or below a clean path as keptapi.Lines, the newest first.
func List(out io.Writer, dir, under string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	all, err := allBatches(root)
	var last keptapi.Line
	room := maxListing
	for i := 0; i < len(all) && err == nil; i++ {
		err = walk(root, all[i].dir, under, func(name string, info fs.FileInfo) error {
			if info.IsDir() {
				return nil
			} else if room <= 0 {
				last.Omitted++
				return nil
			}
			file := all[i].File
			file.Path, file.Size = name, info.Size()
			line, err := json.Marshal(keptapi.Line{File: &file})
			if err == nil {
				room -= len(line)
				_, err = out.Write(append(line, '\n'))
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(last)
}

// Selection says which files to bring back.
type Selection struct {
	// Path is clean, and names a file or a directory.
	Path string
	// Batch, if set, is the only one to look in. Otherwise each file comes in its newest version.
	Batch string
	// Tree takes the volume's own files, as of a snapshot, and not those kept aside.
	Tree bool
}

// each visits the selected files with their place in the volume and their path in the tree.
// The directories that lead to one come before it, also those above the selected path.
func (s Selection) each(root *os.Root, visit func(place, name string, info fs.FileInfo) error) error {
	// isDir has the names that are taken, as an older batch may have a file where a newer has a directory.
	isDir := map[string]bool{}
	var take func(base, name string, info fs.FileInfo) (bool, error)
	take = func(base, name string, info fs.FileInfo) (usable bool, err error) {
		if dir, taken := isDir[name]; taken {
			return dir, nil
		}
		if parent := path.Dir(name); parent != "." {
			if usable, err := take(base, parent, nil); !usable {
				return false, err
			}
		}
		if info == nil {
			if info, err = root.Lstat(path.Join(base, name)); err != nil {
				return false, err
			}
		}
		// A tree has each name once, and may have millions.
		if info.IsDir() || !s.Tree {
			isDir[name] = info.IsDir()
		}
		err = visit(path.Join(base, name), name, info)
		return err == nil, err
	}
	if s.Tree {
		return walk(root, ".", s.Path, func(name string, info fs.FileInfo) error {
			_, err := take(".", name, info)
			return err
		})
	}
	all, err := allBatches(root)
	for i := 0; i < len(all) && err == nil; i++ {
		b := all[i]
		if s.Batch != "" && s.Batch != b.Batch {
			continue
		}
		err = walk(root, b.dir, s.Path, func(name string, info fs.FileInfo) (err error) {
			// An old journal would corrupt the database that it is put beside, so it comes only if it is asked for.
			if !info.IsDir() && (!b.Scratch || name == s.Path || s.Batch != "") {
				_, err = take(b.dir, name, info)
			}
			return err
		})
	}
	return err
}
