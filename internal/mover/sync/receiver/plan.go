package receiver

import (
	"encoding/binary"
	"iter"

	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// plan is what must be done to the target. Making it changes nothing.
type plan struct {
	// deletions, obstacles and workFiles are the topmost paths to delete. The second are
	// in the way of a new name, and the third are a database's work files.
	deletions, obstacles, workFiles []string
	changes                         guard.Changes
	// unnamed counts those of their files that the listing does not name as missing, as no notification did.
	unnamed int64
	// retained means that Retain leaves something that the source does not have.
	retained bool
	// foreign are another user's, where the copy must be the receiver's.
	foreign []string
	// conflicts are a directory on one side and not on the other.
	conflicts []string

	// wanted are the names to fetch, and root says that the root's attributes are wanted.
	wanted items
	root   bool
	// suspects are files that differ only if their digests do.
	suspects items
	// linked are the names of the source's files that have several. They are wanted all together, or not at all.
	linked items
	groups map[uint64]linkGroup
	// replaced are large files of the target that get another content. The old one may have been renamed.
	replaced []string
	// mounts are the directories of the target that are another filesystem.
	mounts []string

	// differs means that some name or content is to change, and files that more than directories are wanted.
	differs, files bool
	// targetFiles is a count only after a full listing, and added is how many files are new to the target.
	targetFiles, added int64
	// sourceFiles are the listed names that a copy has, but for directories.
	sourceFiles int64
	// needFull says that a small pass will not do.
	needFull bool
	entries  int
	// err is the first that the target gave.
	err error
}

// linkGroup is what is known of the names of one of the source's files.
type linkGroup struct {
	// targetInode is that of the first one's copy.
	targetInode uint64
	wanted      bool
}

func (p *plan) deletes() bool { return len(p.deletions)+len(p.obstacles)+len(p.workFiles) > 0 }

// idle reports whether the target is already as the listing says.
func (p *plan) idle() bool { return !p.differs && !p.root && p.wanted.count == 0 && !p.deletes() }

// want has a name fetched.
func (p *plan) want(it item) {
	p.files = p.files || it.Kind != tree.Directory
	if it.Inode == 0 {
		p.wanted.add(it)
		return
	}
	group := p.groups[it.Inode]
	group.wanted = true
	p.groups[it.Inode] = group
	if it.marks&^nested != 0 {
		// It is among the linked, but without these marks.
		p.wanted.add(it)
	}
}

// wantLinked follows the last want.
func (p *plan) wantLinked() {
	for it := range p.linked.all() {
		if p.groups[it.Inode].wanted {
			p.wanted.add(it)
		}
	}
	p.linked = items{}
}

// item is an entry of the listing, with what the planner has found out.
type item struct {
	tree.Entry
	dir   string
	marks marks
}

type marks byte

const (
	// nested is on another filesystem than the target's root.
	nested marks = 1 << iota
	// stale would pass rsync's check of size and time, but must be copied.
	stale
	// rewritten would pass it if its old time were put back before rsync looks.
	rewritten
	// blocked has its name taken by something that must be removed first.
	blocked
	// retouched is a suspect whose attributes differ, whatever its content does.
	retouched
)

func (it item) path() string { return tree.Join(it.dir, it.Name) }

// items are a list that takes about as much memory as their listing, as a pass may want millions.
type items struct {
	encoded []byte
	lastDir string
	count   int
}

func (l *items) add(it item) {
	// Zero stands for the directory of the item before.
	if it.dir == l.lastDir {
		l.encoded = append(l.encoded, 0)
	} else {
		l.encoded = append(binary.AppendUvarint(l.encoded, uint64(len(it.dir))+1), it.dir...)
	}
	it.Depth, l.lastDir = 1, it.dir
	l.encoded = it.Append(append(l.encoded, byte(it.marks)))
	l.count++
}

func (l items) all() iter.Seq[item] {
	return func(yield func(item) bool) {
		var it item
		for rest := l.encoded; len(rest) > 0; {
			length, n := binary.Uvarint(rest)
			if rest = rest[n:]; length > 0 {
				it.dir, rest = string(rest[:length-1]), rest[length-1:]
			}
			it.marks = marks(rest[0])
			it.Entry, rest, _ = tree.Decode(rest[1:]) // It has been decoded before.
			if !yield(it) {
				return
			}
		}
	}
}

func (l items) paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		l.all()(func(it item) bool { return yield(it.path()) })
	}
}
