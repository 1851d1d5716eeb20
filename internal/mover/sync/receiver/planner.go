package receiver

import (
	"errors"
	"fmt"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// planner compares a listing with the target as it streams by, and keeps one directory open for each level.
type planner struct {
	plan
	volume   *volume
	excludes *exclude.Set
	// prune is false under Retain.
	prune, full, rolling, swapped bool
	// bare means that the target was empty, so that the listing lacks the files.
	bare bool
	// exact means that the listing has the attributes that options keep, and that the sender gives digests.
	exact   bool
	options rsync.Options
	// A file of the target is a suspect if it has changed after doubtAfter, by the target's clock.
	doubtAfter int64
	// resumed means that a pass was cut off after it had brought files, and before it had deleted those that they replace.
	resumed bool
	stack   []level
	// sourceInodes maps the inodes of the target's files with several names to the source's.
	sourceInodes map[uint64]uint64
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
	// whole means that the listing is to have all its names.
	whole bool
	mount uint64
	// marks are what all its names have.
	marks marks
}

func (in *level) item(e tree.Entry, more marks) item {
	return item{Entry: e, dir: in.path, marks: in.marks | more}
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
		p.compareRoot(e)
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
	// Where case is ignored, a name that is to be deleted would pass for this one.
	present := parent.dir != nil && (!parent.whole || !p.volume.foldsCase)
	for ; len(parent.unseen) > 0 && parent.unseen[0].Name <= e.Name; parent.unseen = parent.unseen[1:] {
		if n := parent.unseen[0]; n.Name != e.Name {
			p.planUnnamedDeletion(parent, n)
		} else {
			present = true
		}
	}
	if e.Kind != tree.Directory && e.Kind != tree.Missing && !e.Attributes.IsDevice() {
		p.sourceFiles++
	}
	if e.Inode != 0 {
		p.linked.add(parent.item(e, 0))
	}
	var dir *tree.Dir
	if present {
		dir = p.compare(parent, path, e)
	} else {
		p.lacks(parent, path, e, true, 0)
	}
	if !p.prune && e.Kind == tree.Regular {
		parent.files = append(parent.files, e.Name)
	}
	if e.Kind == tree.Directory {
		p.push(dir, path, e)
	}
	return nil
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
	next := level{path: path, dir: dir, whole: e.Whole}
	if dir != nil {
		next.mount = dir.Mount()
	}
	if e.Depth > 0 {
		parent := p.stack[e.Depth-1]
		next.moved, next.marks = e.Written || parent.moved, parent.marks
		if dir != nil && next.mount != parent.mount {
			next.marks, p.mounts = nested, append(p.mounts, path)
		}
	}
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
