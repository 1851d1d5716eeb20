package receiver

import (
	"errors"
	"fmt"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/link"
	"kubestow.io/kubestow/internal/mover/tree"
)

// plan is what must be done to the target before rsync runs. Making it changes nothing.
type plan struct {
	// doomed are the topmost paths to delete, with doomedFiles in them.
	doomed      []string
	doomedFiles int64
	// strays are those of the doomed files that the listing does not name as missing.
	strays int64
	// conflicts are a directory on one side and not on the other.
	conflicts []string
	// stale files would pass rsync's check of size and time, but must be copied.
	stale []string
	// written files would pass it if their old time were put back before rsync looks.
	written []string
	// targetFiles is a count only after a full listing.
	targetFiles int64

	// paths are what rsync is to copy in a small pass, and needFull says that they will not do.
	paths    []string
	needFull bool
	rootTime int64
	entries  int
	// err is the first that the target gave.
	err error
}

// planner compares a listing with the target as it streams by, and holds one directory for each level.
type planner struct {
	plan
	volume       *volume
	excludes     *exclude.Set
	mirror, full bool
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
			p.doomStray(parent, n)
		}
	}
	if !p.full && e.Kind != tree.Missing {
		p.paths = append(p.paths, path)
	}
	var dir *tree.Dir
	if parent.dir != nil {
		dir = p.compare(parent.dir, path, e)
	}
	if e.Kind == tree.Directory {
		p.push(dir, path, e)
	}
	return nil
}

// compare returns the target's directory if both sides have one.
func (p *planner) compare(parent *tree.Dir, path string, e tree.Entry) *tree.Dir {
	have, err := parent.Stat(e.Name)
	if err != nil {
		p.note(err)
		return nil
	}
	isDir := have.Kind == tree.Directory
	// Another name may have changed with this one, and no notification says which.
	p.needFull = p.needFull || !p.full && !isDir && have.Links > 1 && have.Links != e.Links
	switch {
	case e.Kind == tree.Missing:
		p.doom(parent, path, tree.Name{Name: e.Name, IsDir: isDir})
	case isDir != (e.Kind == tree.Directory):
		p.conflicts = append(p.conflicts, path)
		p.doom(parent, path, tree.Name{Name: e.Name, IsDir: isDir})
	case isDir:
		return p.enter(parent, e.Name)
	default:
		p.targetFiles++
		unlinked := p.unlinked(have, e)
		switch {
		case have.Kind != tree.Regular || have.Size != e.Size:
		case p.volume.sameTime(have.MTime, e.MTime):
			if e.Written || unlinked {
				p.stale = append(p.stale, path)
			}
		case e.Written && e.MTime > have.MTime:
			p.written = append(p.written, path)
		}
	}
	return nil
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
	if dir != nil && e.Whole && p.mirror {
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
			p.doomStray(&top, n)
		}
		if top.dir != nil {
			top.dir.Close()
		}
	}
}

// abandon closes what is open, without counting what the listing never came to.
func (p *planner) abandon() {
	p.mirror = false
	p.leave(0)
}

func (p *planner) doomStray(in *level, n tree.Name) {
	before := p.doomedFiles
	p.doom(in.dir, tree.Join(in.path, n.Name), n)
	p.strays += p.doomedFiles - before
}

// doom is for a name that the source does not have.
func (p *planner) doom(parent *tree.Dir, path string, n tree.Name) {
	if !p.mirror || p.excludes.Match(path, n.IsDir) {
		return
	}
	p.doomed = append(p.doomed, path)
	p.note(eachDeletable(parent, path, n, p.excludes, func(_ *tree.Dir, n tree.Name) error {
		if !n.IsDir {
			p.doomedFiles++
			p.targetFiles++
		}
		return nil
	}))
}

// eachDeletable visits what is not excluded at and under a name, children first. excludes may be nil.
func eachDeletable(parent *tree.Dir, path string, n tree.Name, excludes *exclude.Set, visit func(*tree.Dir, tree.Name) error) error {
	if excludes != nil && excludes.Match(path, n.IsDir) {
		return nil
	}
	if n.IsDir {
		err := parent.Within(n.Name, (*tree.Dir).Enter, func(dir *tree.Dir) error {
			names, err := dir.Names()
			for i := 0; i < len(names) && err == nil; i++ {
				err = eachDeletable(dir, tree.Join(path, names[i].Name), names[i], excludes, visit)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return visit(parent, n)
}
