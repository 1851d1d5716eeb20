package receiver

import (
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// A wanted file may be on the target already: under the name that it had before it
// was renamed, or in the earlier stage. Size and time find it, digests prove it, and
// a hard link puts it in the stage, so that its old name stays until the new one is there.

// maxOrigins bounds memory. Further files are sent again.
const maxOrigins = 250_000

// likeness is what a rename keeps, as precisely as the target does.
type likeness struct{ size, ticks int64 }

type content struct {
	likeness
	digest tree.Digest
}

// origins are the files that the target can spare, by their paths from its root.
type origins struct {
	*pass
	unread map[likeness][]string
	read   map[content][]string
	count  int
}

func (o *origins) like(size, mtime int64) likeness { return likeness{size, mtime / o.volume.tick()} }

// gather adds what is at and under a path. What it cannot read is sent again.
func (o *origins) gather(path string) {
	excludes := o.peer.excludes
	if path == statePath(earlierName) {
		excludes = nil
	}
	_ = o.volume.at(path, func(parent *tree.Dir, n tree.Name, _ tree.Info) error {
		return eachDeletable(parent, path, n, excludes, func(dir *tree.Dir, path string, n tree.Name) error {
			// A file with another name could change through that one.
			if info, err := dir.Stat(n.Name); err == nil && info.Kind == tree.Regular && info.Size > 0 && info.Links == 1 {
				like := o.like(info.Size, info.MTime)
				o.unread[like] = append(o.unread[like], path)
				if o.count++; o.count >= maxOrigins {
					return errEnough
				}
			}
			return nil
		})
	})
}

func (o *origins) mayHave(it item) bool {
	return it.Kind == tree.Regular && it.Inode == 0 && it.marks&nested == 0 && len(o.unread[o.like(it.Size, it.MTime)]) > 0
}

// readAlike reads the files that an item could be.
func (o *origins) readAlike(it item) {
	like := o.like(it.Size, it.MTime)
	for _, path := range o.unread[like] {
		if digest := o.volume.root.Digest(o.peer.session.Context, path, (*tree.Dir).Enter); digest != (tree.Digest{}) {
			o.read[content{like, digest}] = append(o.read[content{like, digest}], path)
		}
	}
	delete(o.unread, like)
}

// link stages an item from a file with its content, and reports whether it has, and with the right attributes.
func (o *origins) link(it item, digest tree.Digest) (linked, whole bool) {
	key := content{o.like(it.Size, it.MTime), digest}
	paths := o.read[key]
	if len(paths) == 0 {
		return false, false
	}
	o.read[key] = paths[1:]
	// A filesystem may have no hard links. The file is then sent again.
	_ = o.volume.at(paths[0], func(from *tree.Dir, n tree.Name, info tree.Info) error {
		// Setting them would change the old name's too, which a point in time still needs.
		if whole = o.volume.hasAttributes(from, n.Name, info, it.Attributes, o.peer.client.Options); !whole && o.switches {
			return nil
		}
		return o.volume.state.Within(strings.TrimSuffix(stageName+"/"+it.dir, "/"), makePrivate, func(to *tree.Dir) error {
			linked = from.Link(n.Name, to, it.Name) == nil
			return nil
		})
	})
	if linked && len(o.plan.replaced) > 0 {
		o.shared[paths[0]], o.shared[it.path()] = true, true
	}
	return linked, linked && whole
}

func (p *pass) findOrigins() *origins {
	o := &origins{pass: p, unread: map[likeness][]string{}, read: map[content][]string{}}
	spare := p.plan.replaced
	// What is set aside for good must not be a name of a file in use.
	if p.fate() != fateAside {
		spare = slices.Concat(spare, p.plan.obstacles, p.plan.deletions, p.plan.workFiles)
	}
	if p.volume.has(earlierName) {
		spare = append([]string{statePath(earlierName)}, spare...)
	}
	for i := 0; i < len(spare) && o.count < maxOrigins; i++ {
		o.gather(spare[i])
	}
	return o
}

// reuse starts a stage with the wanted files that the target has, and takes them out of the
// plan. It returns the directories that it has made there, whose attributes are yet to be fetched.
func (p *pass) reuse() (dirs items, err error) {
	if err := p.volume.retireStage(); err != nil || !p.plan.files {
		return items{}, err
	}
	o := p.findOrigins()
	if o.count == 0 {
		return items{}, nil
	}
	var candidates, rest items
	for it := range p.plan.wanted.all() {
		if o.mayHave(it) {
			candidates.add(it)
		} else {
			rest.add(it)
		}
	}
	if candidates.count == 0 {
		return items{}, nil
	}
	theirs, err := p.peer.session.AskDigests(candidates.paths())
	if err != nil {
		return items{}, err
	}
	defer theirs.Close()
	p.shared = map[string]bool{}
	lastDir := ""
	for it := range candidates.all() {
		o.readAlike(it)
		digest, err := theirs.Next()
		if err != nil {
			return items{}, err
		}
		linked, whole := o.link(it, digest)
		if linked {
			it.marks, p.hasStage, p.plan.root = 0, true, true
			p.reused.add(it)
		}
		if linked && it.dir != lastDir && it.dir != "" {
			parent, name := tree.Split(it.dir)
			dir := item{dir: parent, Entry: tree.Entry{Name: name, Kind: tree.Directory}}
			dirs.add(dir)
			rest.add(dir)
			lastDir = it.dir
		}
		if !whole {
			rest.add(it)
		}
	}
	p.plan.wanted = rest
	return dirs, nil
}
