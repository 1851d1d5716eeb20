package importer

import (
	"bufio"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"kubestow.io/kubestow/internal/mover/importer/journal"
)

// A plan is a prefix's listing, kept on disk because it can be of any length.
// Beside it, a file of sums gains one SHA-256 for each entry that is done, at its index.
//
// Each run lists afresh and writes the next plan, into which it carries what is
// done and unchanged. So a change to one object costs only that object.

func planName(n int) string { return fmt.Sprintf("plan-%d", n) }
func sumsName(n int) string { return fmt.Sprintf("sums-%d", n) }

// entry is one object of a plan.
type entry struct {
	// Path is the key without the prefix.
	Path    string
	Size    int64
	Version string
	Digest  string
	// Shard marks a file that copyShards may fetch ahead of its turn.
	Shard bool
	// Sum is set if the file is complete, and At if it is begun.
	Sum []byte
	At  journal.Position
}

func (e *entry) isFolder() bool { return strings.HasSuffix(e.Path, "/") }

// present is how many of its bytes are on disk.
func (e *entry) present() int64 {
	if e.Sum != nil {
		return e.Size
	}
	return e.At.Offset
}

func (e *entry) isPendingShard() bool { return e.Shard && e.Sum == nil }

func (e *entry) hasData() bool { return e.Sum != nil || e.At.Offset > 0 }

// errBadPlan means that a plan's files are missing or damaged.
var errBadPlan = errors.New("the saved listing is unreadable")

// planReader reads a plan, with the progress that a record adds to it.
type planReader struct {
	files    []*os.File
	entries  *gob.Decoder
	sums     *bufio.Reader
	progress journal.Prefix
	index    int64
	// current is the entry that was read last, or nil at the end.
	current *entry
}

// readPlan starts at the first entry. Plan 0 is empty.
func readPlan(dir *os.Root, progress journal.Prefix) (*planReader, error) {
	r := &planReader{progress: progress}
	if progress.Plan == 0 {
		return r, nil
	}
	for _, name := range []string{planName(progress.Plan), sumsName(progress.Plan)} {
		f, err := dir.Open(name)
		if err != nil {
			r.close()
			return nil, fmt.Errorf("%w: %w", errBadPlan, err)
		}
		r.files = append(r.files, f)
	}
	r.entries, r.sums = gob.NewDecoder(r.files[0]), bufio.NewReader(r.files[1])
	if err := r.next(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *planReader) next() error {
	e := &entry{}
	r.current = nil
	err := r.entries.Decode(e)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
	case r.index < r.progress.Done:
		e.Sum, e.At = make([]byte, sha256.Size), journal.Position{}
		_, err = io.ReadFull(r.sums, e.Sum)
	case r.index == r.progress.Done && r.progress.At.Offset > 0:
		e.At = r.progress.At
	case e.isPendingShard() && r.index < r.progress.Shards.Next:
		var open bool
		if e.At, open = r.progress.Shards.Open[r.index]; !open {
			e.Sum = make([]byte, sha256.Size)
			_, err = r.files[1].ReadAt(e.Sum, r.index*sha256.Size)
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errBadPlan, err)
	}
	r.current = e
	r.index++
	return nil
}

// seek moves on to a path, and returns its entry if the plan has one.
func (r *planReader) seek(path string) (*entry, error) {
	for r.current != nil && r.current.Path < path {
		if err := r.next(); err != nil {
			return nil, err
		}
	}
	if r.current == nil || r.current.Path != path {
		return nil, nil
	}
	return r.current, nil
}

func (r *planReader) close() {
	for _, f := range r.files {
		_ = f.Close()
	}
}

// carry takes over the progress of the same version from an earlier plan, if its file is still there.
func (e *entry) carry(old *entry, tree *os.Root) {
	if old == nil || !old.hasData() || e.isFolder() || e.Version == "" || old.Version != e.Version || old.Size != e.Size {
		return
	}
	if info, err := tree.Lstat(e.Path); err == nil && info.Mode().IsRegular() && info.Size() >= old.present() {
		e.Sum, e.At = old.Sum, old.At
	}
}

// prune deletes the files of the plan before n that n has not carried over, and
// then that plan. It may be cut short, and repeated.
func (w *workspace) prune(n int, tree *os.Root) error {
	if _, err := w.dir.Stat(planName(n - 1)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := readPlan(w.dir, journal.Prefix{Plan: n - 1})
	if err != nil {
		return err
	}
	defer old.close()
	kept, err := readPlan(w.dir, journal.Prefix{Plan: n})
	if err != nil {
		return err
	}
	defer kept.close()
	var lastDir string
	for old.current != nil {
		name := path.Clean(old.current.Path)
		e, err := kept.seek(old.current.Path)
		if err != nil {
			return err
		}
		if e == nil || !e.hasData() {
			err := tree.Remove(name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !old.current.isFolder() {
				return err
			}
			// A kill can leave a directory that never got its file.
			if dir := path.Dir(name); err == nil || dir != lastDir {
				lastDir = dir
				removeEmptyDirs(tree, dir)
			}
		}
		if err := old.next(); err != nil {
			return err
		}
	}
	// In this order, and before any new file is written, which a repeat would delete.
	if err := w.flushAll(); err != nil {
		return err
	}
	if err := errors.Join(w.dir.Remove(planName(n-1)), w.dir.Remove(sumsName(n-1))); err != nil {
		return err
	}
	return w.flushDirs(w.path(""))
}

func removeEmptyDirs(tree *os.Root, dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		if err := tree.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}
