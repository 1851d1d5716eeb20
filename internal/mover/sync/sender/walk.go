package sender

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/sender/watch"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

const (
	// dirtyFor is longer than the kernel leaves a page unwritten.
	dirtyFor = time.Minute
	// A database maps no file of less than mappedBytes. Of those, maxWriteBacks keeps a listing of many fresh ones quick.
	mappedBytes   = 16 << 10
	maxWriteBacks = 1000
)

// walk makes one listing. Its methods fail only if emit does.
type walk struct {
	excluded func(path string, isDir bool) bool
	emit     func(tree.Entry) error
	// watch, if set, is called before a directory is read.
	watch    func(dir *tree.Dir, path string)
	hints    map[string]watch.Hint
	onlyDirs bool
	// racySince, if set, is when a complete pass began of which hints do not tell everything since.
	racySince int64
	// mappedSince, if set, is from when on a changed file may have been written again through mmap with no sign of it.
	mappedSince int64
	// kept is set if the listing is to have attributes.
	kept *tree.Kept
	// hurried means that an application is down until the pass ends. Reading every file's extended attributes would take half as long again.
	hurried bool

	// slice are directories that a small listing is to have every name of.
	slice map[string]bool

	writeBacks int
	shape      shape
	owners     link.Owners
	links      linkGroups
	unreadable error
}

// branches are the paths of a small listing, as a tree.
type branches map[string]branches

func (b branches) add(path string) {
	if path == "" {
		return
	}
	for name := range strings.SplitSeq(path, "/") {
		if b[name] == nil {
			b[name] = branches{}
		}
		b = b[name]
	}
}

func (w *walk) note(err error) {
	if w.unreadable == nil {
		w.unreadable = err
	}
}

// read returns a directory's names, and whether they are all.
func (w *walk) read(dir *tree.Dir, path string) (names []tree.Name, all bool) {
	if w.watch != nil {
		w.watch(dir, path)
	}
	names, err := dir.Names()
	if all = err == nil || path != "" && tree.Gone(err); !all {
		w.note(err)
	}
	w.shape = shape{names: w.shape.names + len(names), widest: max(w.shape.widest, len(names))}
	return names, all
}

// past is what has happened to a directory since the last pass.
type past struct {
	// replaced means that another has taken its place, or that of one above it, and moved that one may have.
	replaced, moved bool
	changed         bool
}

// pastOf is for when no hint would tell of a rename. That changes the directory and its
// new parent, but not its files, which may have the size and time of those that they replace.
func (w *walk) pastOf(dir *tree.Dir, parent past) past {
	own := parent
	if w.kept == nil || w.racySince == 0 {
		return own
	}
	info, _ := dir.Stat(".") // Reading it meets any error again.
	if own.changed = w.recent(info.CTime); own.changed && parent.changed {
		own.moved, own.replaced = true, own.replaced || info.CTime != info.MTime
	}
	return own
}

// whole lists a directory with all that is in it.
func (w *walk) whole(dir *tree.Dir, path string, self tree.Entry, above past) error {
	own := w.pastOf(dir, above)
	var names []tree.Name
	names, self.Whole = w.read(dir, path)
	if err := w.emit(self); err != nil {
		return err
	}
	for _, n := range names {
		child := tree.Join(path, n.Name)
		if e := w.describe(dir, child, n.Name, self.Depth+1, own); e.Kind == tree.Directory || e.Kind != tree.Missing && !w.onlyDirs {
			if err := w.visit(dir, child, e, own, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// hinted lists a directory with only those of its names that are branches, unless it is in the slice.
func (w *walk) hinted(dir *tree.Dir, path string, self tree.Entry, below branches) error {
	if w.slice[path] {
		var names []tree.Name
		names, self.Whole = w.read(dir, path)
		for _, n := range names {
			below.add(n.Name)
		}
	}
	if err := w.emit(self); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(below)) {
		child, only := tree.Join(path, name), below[name]
		if w.hints[child]&watch.Replaced != 0 {
			only = nil
		}
		if err := w.visit(dir, child, w.describe(dir, child, name, self.Depth+1, past{}), past{}, only); err != nil {
			return err
		}
	}
	return nil
}

// visit lists an entry and, of a directory, the branches or else everything.
func (w *walk) visit(parent *tree.Dir, path string, e tree.Entry, above past, only branches) error {
	if e.Kind != tree.Directory {
		return w.emit(e)
	}
	dir, err := parent.Child(e.Name)
	if err != nil {
		if !tree.Gone(err) {
			w.note(err)
		}
		return w.emit(e)
	}
	defer dir.Close()
	if only != nil {
		return w.hinted(dir, path, e, only)
	}
	above.replaced = above.replaced || w.hints[path]&watch.Replaced != 0
	return w.whole(dir, path, e, above)
}

func (w *walk) describeRoot(root *tree.Dir) tree.Entry {
	info, err := root.Stat(".")
	if err != nil {
		w.note(err)
	}
	e := tree.Entry{Kind: tree.Directory, MTime: info.MTime}
	if w.kept != nil {
		e.Attributes = root.Attributes(".", info, *w.kept)
	}
	return e
}

// describe gives Missing also for what is excluded, or makes the listing partial.
func (w *walk) describe(dir *tree.Dir, path, name string, depth int, in past) tree.Entry {
	e := tree.Entry{Depth: depth, Name: name}
	info, err := dir.Stat(name)
	switch {
	case tree.Gone(err), w.excluded(path, info.Kind == tree.Directory):
		return e
	case err != nil:
		w.note(err)
		return e
	case len(path) > link.MaxPathBytes:
		w.note(fmt.Errorf("the path %.200q is longer than %d bytes", path, link.MaxPathBytes))
		return e
	}
	w.owners.Add(path, info.UID, info.GID, info.Mode)
	e.Kind, e.Size, e.MTime, e.Roots = info.Kind, info.Size, info.MTime, info.UID == 0
	// A time in whole seconds is coarse, or comes from an archive or a build, and so does not tell two files apart.
	replaced := in.replaced || in.moved && info.Kind == tree.Regular && info.MTime%int64(time.Second) == 0
	switch {
	case w.kept == nil, w.onlyDirs && info.Kind != tree.Directory:
	case w.hurried && info.Kind == tree.Regular && info.Links == 1 && !replaced && w.racySince != 0 && !w.recent(info.CTime):
		e.Attributes = dir.Attributes(name, info, tree.Kept{})
		e.Attributes.Extra = tree.UnchangedExtra
	default:
		e.Attributes = dir.Attributes(name, info, *w.kept)
	}
	hint, hinted := w.hints[path]
	if info.Kind == tree.Directory {
		e.Written = replaced || hint&watch.Replaced != 0 || info.CTime != info.MTime && w.racy(info.CTime)
		return e
	}
	// A writer can put the modification time back, but not the change time. A new link changes that too, and the
	// clock that set it may be ahead of ours. For either, a receiver that knows no digests would copy the file again.
	e.Written = replaced || hint != 0 || w.racy(info.MTime) || w.kept != nil && w.recent(info.CTime) || info.Links == 1 && w.racy(info.CTime)
	large := info.Size >= mappedBytes
	if large && w.mappedSince != 0 && info.CTime >= w.mappedSince {
		e.Written = true
	}
	if !hinted && info.Kind == tree.Regular && (large || w.writeBacks < maxWriteBacks) && time.Since(time.Unix(0, info.MTime)).Abs() < dirtyFor {
		// If it is mapped, writes after this pass has read it must show in its time.
		w.writeBacks++
		dir.WriteBack(name)
	}
	if info.Links > 1 {
		e.Inode, e.Links = info.Inode, info.Links
		w.links.add(path, info)
	}
	return e
}

// recent reports whether a file could have been written again, after the last
// pass read it, within one tick of the filesystem's clock.
func (w *walk) recent(stamp int64) bool {
	return w.racySince != 0 && stamp >= w.racySince-tickOf(stamp)
}

// racy is recent, but for a time that is yet to come.
func (w *walk) racy(stamp int64) bool {
	return w.recent(stamp) && stamp <= time.Now().UnixNano()+tickOf(stamp)
}

func tickOf(stamp int64) int64 {
	if stamp%int64(time.Second) == 0 {
		return int64(2 * time.Second)
	}
	return int64(20 * time.Millisecond)
}
