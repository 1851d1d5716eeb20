package receiver

import (
	"slices"

	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// minReplacedBytes is the least size of a file that is looked for under a new name although its old one stays, as a rotated log's does.
const minReplacedBytes = 1 << 20

func (p *planner) compareRoot(e tree.Entry) {
	have, err := p.volume.root.Stat(".")
	p.note(err)
	// A volume's root is often not the mover's own, and then stays as it is.
	if id := p.volume.identity; !id.limited() || have.UID == id.uid {
		p.root = !p.volume.sameTime(have.MTime, e.MTime) || !p.sameAttributes(p.volume.root, ".", have, e)
	}
}

// compare returns the target's directory if both sides have one.
func (p *planner) compare(in *level, path string, e tree.Entry) *tree.Dir {
	have, err := in.dir.Stat(e.Name)
	if err != nil {
		p.note(err)
		p.lacks(in, path, e, true, 0)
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
		p.planConflict(in, path, tree.Name{Name: e.Name, IsDir: isDir})
		p.lacks(in, path, e, true, blocked)
	case !isDir:
		p.compareFile(in, path, e, have, foreign)
	case foreign:
		p.foreign, p.needFull = append(p.foreign, path), p.needFull || !p.full
		p.want(in.item(e, 0))
	default:
		if !p.volume.sameTime(have.MTime, e.MTime) || !p.sameAttributes(in.dir, e.Name, have, e) {
			p.want(in.item(e, 0))
		}
		return p.enter(in.dir, e.Name)
	}
	return nil
}

func (p *planner) compareFile(in *level, path string, e tree.Entry, have tree.Info, foreign bool) {
	p.targetFiles++
	regular, unlinked, sameSize := have.Kind == tree.Regular, p.unlinked(have, e), have.Size == e.Size
	same := sameSize && have.Kind == e.Kind && p.volume.sameTime(have.MTime, e.MTime)
	var found marks
	if foreign && (same || !regular) {
		p.foreign, found = append(p.foreign, path), blocked
	}
	if !same {
		if regular && sameSize && e.Written && e.MTime > have.MTime {
			found |= rewritten
		}
		if regular && have.Size >= minReplacedBytes {
			p.replaced = append(p.replaced, path)
		}
		if p.swapped {
			p.changes.Replaced = append(p.changes.Replaced, guard.IDOf(path))
		}
		p.lacks(in, path, e, false, found)
		return
	}
	p.countPresent(in, path, e)
	p.compareLinks(in, e, have)
	if !p.sameAttributes(in.dir, e.Name, have, e) {
		// Attributes that the target cannot keep differ for ever, and must not keep a pass from ending.
		found, p.differs = found|retouched, p.differs || p.exact && e.Written
	}
	switch {
	case found&blocked != 0:
		p.want(in.item(e, blocked))
	case regular && (unlinked || e.Written && !p.exact):
		p.differs = true
		p.want(in.item(e, stale))
	case regular && p.exact && e.Size > 0 && (e.Written || have.CTime > p.doubtAfter):
		p.suspects.add(in.item(e, found))
	case found != 0:
		p.want(in.item(e, 0))
	}
}

// sameAttributes leaves it to rsync if the listing does not have them. In a full pass, that sees every name anyway.
func (p *planner) sameAttributes(dir *tree.Dir, name string, have tree.Info, e tree.Entry) bool {
	if !p.exact {
		return p.full
	}
	if e.Attributes.Extra == tree.UnchangedExtra && (p.swapped || have.CTime > p.doubtAfter) {
		return false
	}
	return p.volume.hasAttributes(dir, name, have, e.Attributes, p.options)
}

func keptBy(o rsync.Options) tree.Kept { return tree.Kept{Xattrs: o.Xattrs, ACLs: o.ACLs} }

// hasAttributes reports whether an rsync with the options would leave a name as it is.
func (v *volume) hasAttributes(dir *tree.Dir, name string, info tree.Info, want tree.Attributes, o rsync.Options) bool {
	kept := keptBy(o)
	if want.Extra == tree.UnchangedExtra {
		kept, want.Extra = tree.Kept{}, 0
	}
	have := dir.Attributes(name, info, kept)
	if !o.Owners {
		have.UID = want.UID
		if !o.Groups || !slices.Contains(v.identity.groups, want.GID) {
			have.GID = want.GID
		}
	}
	if !v.modes {
		have.Mode = have.Mode&^0o7777 | want.Mode&0o7777
	}
	return have == want && have.Extra != tree.UnknownExtra
}

// lacks is for an entry that the target has not, or has another version of.
func (p *planner) lacks(in *level, path string, e tree.Entry, isNew bool, found marks) {
	// A device is never copied, and so always lacking.
	if e.Kind == tree.Missing || e.Attributes.IsDevice() {
		return
	}
	p.differs = p.differs || e.Kind != tree.Other || e.Written || p.exact && isNew
	// A small listing has only some names of such a directory, so the others have been lost too. A rolling pass comes to them.
	p.needFull = p.needFull || !p.full && !p.rolling && e.Kind == tree.Directory && !e.Whole
	p.want(in.item(e, found))
	if p.prune && e.Kind != tree.Directory {
		p.changes.Arrive(e)
		if isNew {
			p.added++
			p.countMade(in, path, e)
		}
	}
}

// countPresent tells the guards of a file that the target has already, but that they may not have counted.
func (p *planner) countPresent(in *level, path string, e tree.Entry) {
	brought := p.resumed && e.Written
	switch {
	case !p.prune:
	case in.moved:
		p.changes.Moved(e)
	case brought:
		p.changes.Arrive(e)
	}
	if brought || p.changes.Unlisted.Has(e.MTime) {
		p.countMade(in, path, e)
	}
}

// countMade leaves out work files. As their going is no loss, their coming must make up for none.
func (p *planner) countMade(in *level, path string, e tree.Entry) {
	if p.prune && p.changes.Young.Has(e.MTime) && !tree.IsWorkFile(path) && (in.dir == nil || !p.isJournal(in, e.Name)) {
		p.changes.Made++
	}
}

// compareLinks wants the names of one file whose copies are several files.
func (p *planner) compareLinks(in *level, e tree.Entry, have tree.Info) {
	if e.Inode == 0 {
		return
	}
	switch group := p.groups[e.Inode]; group.targetInode {
	case 0:
		group.targetInode = have.Inode
		p.groups[e.Inode] = group
	case have.Inode:
	default:
		p.differs = p.differs || e.Written
		p.want(in.item(e, 0))
	}
}

// unlinked reports whether a file shares its inode with one that the source keeps apart. rsync would leave it so.
func (p *planner) unlinked(have tree.Info, e tree.Entry) bool {
	if have.Links < 2 {
		return false
	}
	source, seen := p.sourceInodes[have.Inode]
	if !seen {
		p.sourceInodes[have.Inode] = e.Inode
	}
	return seen && (e.Inode == 0 || e.Inode != source)
}
