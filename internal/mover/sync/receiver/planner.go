package receiver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// planner compares a listing with the target as it streams by, and keeps one directory open for each level.
type planner struct {
	plan
	volume   *volume
	excludes *exclude.Set
	// prune is false under Retain.
	prune, full, swapped bool
	// bare means that the target was empty, so that the listing lacks the files.
	bare  bool
	stack []level
	// linked maps the inodes of the target's files with several names to the source's.
	linked map[uint64]uint64
}

type level struct {
	path string
	// dir is nil if the target has no such directory.
	dir *tree.Dir
	// unseen are the target's names that the listing has not come to, if it is to have them all.
	unseen []tree.Name
	last   string
	// files are the regular ones that have been listed, under Retain, and deletions the names that are to go.
	files, deletions []string
	// moved means that it, or a directory above, may have been renamed.
	moved bool
}

// add fails if the listing is malformed.
func (p *planner) add(e tree.Entry) error {
	if p.entries++; !p.full && p.entries > link.MaxSmallPass {
		return errors.New("a small pass is too long")
	}
	if (e.Depth == 0) != (p.entries == 1) || e.Depth > len(p.stack) || e.Depth == 0 && e.Kind != tree.Directory {
		return fmt.Errorf("%.100q is in no directory", e.Name)
	}
	if e.Depth == 0 {
		p.rootTime = e.MTime
		if p.bare {
			p.push(nil, "", e)
		} else {
			p.push(p.enter(p.volume.root, "."), "", e)
		}
		return nil
	}
	p.leave(e.Depth)
	parent := &p.stack[e.Depth-1]
	path := tree.Join(parent.path, e.Name)
	if e.Name <= parent.last || e.Kind != tree.Missing && (len(path) > link.MaxPathBytes || p.excludes.Match(path, e.Kind == tree.Directory)) {
		return fmt.Errorf("%.100q is out of order, too long or excluded", path)
	}
	parent.last = e.Name
	for ; len(parent.unseen) > 0 && parent.unseen[0].Name <= e.Name; parent.unseen = parent.unseen[1:] {
		if n := parent.unseen[0]; n.Name != e.Name {
			p.planUnnamedDeletion(parent, n)
		}
	}
	if !p.full && e.Kind != tree.Missing {
		p.paths = append(p.paths, path)
	}
	var dir *tree.Dir
	if parent.dir != nil {
		dir = p.compare(parent, path, e)
	} else {
		p.lacks(parent, path, e, true)
	}
	if !p.prune && e.Kind == tree.Regular {
		parent.files = append(parent.files, e.Name)
	}
	if e.Kind == tree.Directory {
		p.push(dir, path, e)
	}
	return nil
}

// compare returns the target's directory if both sides have one.
func (p *planner) compare(in *level, path string, e tree.Entry) *tree.Dir {
	have, err := in.dir.Stat(e.Name)
	if err != nil {
		p.note(err)
		p.lacks(in, path, e, true)
		return nil
	}
	isDir := have.Kind == tree.Directory
	// Another name may have changed with this one, and no notification says which.
	p.needFull = p.needFull || !p.full && !isDir && have.Links > 1 && have.Links != e.Links
	id := p.volume.identity
	foreign := id.limited() && have.UID != id.uid && (have.UID != 0 || !e.Roots)
	switch {
	case e.Kind == tree.Missing:
		p.planDeletion(in, path, tree.Name{Name: e.Name, IsDir: isDir})
	case isDir != (e.Kind == tree.Directory):
		p.conflicts = append(p.conflicts, path)
		p.planDeletion(in, path, tree.Name{Name: e.Name, IsDir: isDir})
		p.lacks(in, path, e, true)
	case !isDir:
		p.compareFile(in, path, e, have, foreign)
	case foreign:
		p.foreign, p.needFull = append(p.foreign, path), p.needFull || !p.full
	default:
		return p.enter(in.dir, e.Name)
	}
	return nil
}

func (p *planner) compareFile(in *level, path string, e tree.Entry, have tree.Info, foreign bool) {
	p.targetFiles++
	unlinked, sameSize := p.unlinked(have, e), have.Size == e.Size
	same := sameSize && p.volume.sameTime(have.MTime, e.MTime)
	if !same {
		p.lacks(in, path, e, false)
		if p.swapped {
			p.changes.Replaced = append(p.changes.Replaced, guard.IDOf(path))
		}
	} else if in.moved && p.prune {
		p.changes.Moved(e)
	}
	if same && p.changes.Unlisted.Has(e.MTime) {
		p.countMade(in, path, e)
	}
	switch {
	case foreign && (same || have.Kind != tree.Regular):
		p.foreign = append(p.foreign, path)
	case have.Kind != tree.Regular:
	case same && (e.Written || unlinked):
		p.stale, p.differs = append(p.stale, path), true
	case sameSize && e.Written && e.MTime > have.MTime:
		p.written = append(p.written, path)
	}
}

// lacks is for an entry that the target has not, or has another version of.
func (p *planner) lacks(in *level, path string, e tree.Entry, isNew bool) {
	// A device is never copied, and so always lacking.
	p.differs = p.differs || e.Kind == tree.Directory || e.Kind == tree.Regular || e.Written
	if p.prune && (e.Kind == tree.Regular || e.Kind == tree.Other) {
		p.changes.Arrive(e)
		if isNew {
			p.added++
			p.countMade(in, path, e)
		}
	}
}

// countMade leaves out work files. As their going is no loss, their coming must make up for none.
func (p *planner) countMade(in *level, path string, e tree.Entry) {
	if p.prune && p.changes.Young.Has(e.MTime) && !tree.IsWorkFile(path) && (in.dir == nil || !p.isJournal(in, e.Name)) {
		p.changes.Made++
	}
}

// unlinked reports whether a file shares its inode with one that the source keeps apart. rsync would leave it so.
func (p *planner) unlinked(have tree.Info, e tree.Entry) bool {
	if have.Links < 2 {
		return false
	}
	source, seen := p.linked[have.Inode]
	if !seen {
		p.linked[have.Inode] = e.Inode
	}
	return seen && (e.Inode == 0 || e.Inode != source)
}

func (p *planner) note(err error) {
	if p.err == nil && !tree.Gone(err) {
		p.err = err
	}
}

func (p *planner) enter(parent *tree.Dir, name string) *tree.Dir {
	dir, err := parent.Enter(name)
	p.note(err)
	return dir
}

func (p *planner) push(dir *tree.Dir, path string, e tree.Entry) {
	next := level{path: path, dir: dir}
	next.moved = e.Depth > 0 && (e.Written || p.stack[e.Depth-1].moved)
	if dir != nil && e.Whole {
		var err error
		next.unseen, err = dir.Names()
		p.note(err)
	}
	p.stack = append(p.stack, next)
}

// leave ends the directories below a depth.
func (p *planner) leave(depth int) {
	for ; len(p.stack) > depth; p.stack = p.stack[:len(p.stack)-1] {
		top := p.stack[len(p.stack)-1]
		for _, n := range top.unseen {
			p.planUnnamedDeletion(&top, n)
		}
		if top.dir != nil {
			top.dir.Close()
		}
	}
}

// abandon closes what is open, without counting what the listing never came to.
func (p *planner) abandon() {
	for i := range p.stack {
		p.stack[i].unseen = nil
	}
	p.leave(0)
}

func (p *planner) planUnnamedDeletion(in *level, n tree.Name) {
	before := p.changes.Leaving()
	p.planDeletion(in, tree.Join(in.path, n.Name), n)
	p.unnamed += p.changes.Leaving() - before
}

// planDeletion is for a name that the source does not have.
func (p *planner) planDeletion(in *level, path string, n tree.Name) {
	journal := !n.IsDir && p.isJournal(in, n.Name)
	if !p.prune && !journal || p.excludes.Match(path, n.IsDir) {
		return
	}
	isWorkFile := journal || tree.IsWorkFile(path)
	if isWorkFile {
		p.workFiles = append(p.workFiles, path)
	} else {
		p.deletions, in.deletions = append(p.deletions, path), append(in.deletions, n.Name)
	}
	p.note(eachDeletable(in.dir, path, n, p.excludes, func(dir *tree.Dir, path string, n tree.Name) error {
		if !n.IsDir {
			info, err := dir.Stat(n.Name)
			p.note(err)
			p.changes.Leave(path, n.Name, info, isWorkFile)
			p.targetFiles++
			p.differs = true
		}
		return nil
	}))
}

// isJournal reports whether a name is that of a journal whose database stays.
// SQLite would replay a stale one, so not even Retain leaves it.
func (p *planner) isJournal(in *level, name string) bool {
	database, ok := tree.DatabaseOf(name)
	if _, listed := slices.BinarySearch(in.files, database); !ok || !p.prune && !listed {
		return false
	}
	// A database sorts before its journals, so it is among the deletions by now if it is to go.
	if _, goes := slices.BinarySearch(in.deletions, database); goes {
		return false
	}
	if info, err := in.dir.Stat(database); err != nil || info.Kind != tree.Regular {
		return false
	} else if p.prune || info.Size == 0 {
		return true
	}
	f, err := in.dir.OpenFile(database, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	header, _ := io.ReadAll(io.LimitReader(f, int64(len(tree.SQLiteHeader))))
	return string(header) == tree.SQLiteHeader
}
