package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// prepare makes the changes that rsync is not trusted with. The state says so first, in case of a crash.
func (p *pass) prepare() (err error) {
	// Only such a listing shows all that the source has.
	trusted := p.listing.Full && p.end.Unreadable == ""
	if err := p.saveIntent(trusted); err != nil {
		return err
	}
	if err := p.removeForeign(); err != nil {
		return err
	}
	p.outcome.Deleted, err = p.prune()
	p.record.Deleted(p.outcome.Deleted)
	p.targetFiles = max(p.targetFiles-p.outcome.Deleted, 0) + p.plan.added
	if err != nil {
		return err
	}
	if pruned := !p.spec.Deletion.Retain; trusted && (p.state.Approved != "" || p.state.Pruned != pruned) {
		p.state.EndApproval()
		p.state.SourceID, p.state.Pruned = p.listing.SourceID, pruned
		if err := errors.Join(p.saveState(), saveShown(p.volume.state, nil)); err != nil {
			return err
		}
	}
	if err := p.volume.setAside(p.plan.conflicts, p.warn); err != nil {
		return err
	}
	for _, path := range p.plan.written {
		// As a precaution, it must not fail on another user's file, which rsync can replace.
		_ = p.volume.backdate([]string{path})
	}
	return p.volume.backdate(p.plan.stale)
}

// saveIntent notes in the state what the pass is about to do. Most small passes have nothing to note, and so wait for no disk.
func (p *pass) saveIntent(trusted bool) (err error) {
	// A staged copy could not resume the partial files of an earlier one.
	if p.bare && !p.volume.hasPartials() {
		if p.state.FirstCopy, err = p.volume.justBefore(p.began); err != nil {
			return err
		}
	}
	if trusted && p.state.Approved == "" {
		p.state.SourceID = p.listing.SourceID
	}
	if p.spec.Deletion.Retain || trusted && len(p.plan.deletions) == 0 {
		p.state.Pruned = !p.spec.Deletion.Retain
	}
	if !p.listing.Full && !p.listing.Rolled && !p.state.Settled && !p.state.Alters(p.charge) {
		return nil
	}
	// After a restart, every file that is newer than the saved clock is read again. A first pass reads none before its own.
	p.state.Settled, p.state.OnceToken, p.state.Clock = false, "", cmp.Or(p.clock, p.state.Clock, p.listing.Clock)
	p.state.Began = cmp.Or(p.state.Began, p.listing.Clock)
	charged := p.state.Deletions
	p.state.Charge(p.charge, time.Now())
	if err = p.state.save(p.volume.state); isFull(err) {
		// A full target must still be able to delete, and partial files may be what filled it.
		err = errors.Join(p.volume.gatherPartials(), p.volume.dropPartials(), p.saveState())
	}
	if err != nil {
		// The next attempt charges the same files again.
		p.state.Deletions = charged
	}
	return err
}

// prune takes the deletions out of the tree, as the policy says.
func (p *pass) prune() (files int64, err error) {
	dispose, disposeWorkFile := p.discard(false), p.discard(true)
	switch {
	case p.spec.Deletion.Mirror:
		dispose, disposeWorkFile = unlink, unlink
	case !p.state.Pruned:
		// These were not deleted under this policy, and may never have been the source's. So they do not expire.
		batch, warned := asideBatch(), false
		dispose = func(dir *tree.Dir, path string) error {
			if !warned {
				warned = true
				p.warn(moverapi.Warning{Kind: moverapi.WarningSetAside, Message: fmt.Sprintf(
					"the target had files that the source has not, such as %q; they are kept in %s until you remove them", path, statePath(batch))})
			}
			return p.volume.withRoom(func() error { return p.volume.store(dir, path, batch, false) })
		}
	}
	ctx := p.peer.session.Context
	// Journals go first: without its journal a database is old, but with another's it is corrupt.
	if files, err = p.volume.remove(ctx, p.plan.workFiles, p.peer.excludes, disposeWorkFile); err != nil {
		return files, err
	}
	more, err := p.volume.remove(ctx, p.plan.deletions, p.peer.excludes, dispose)
	return files + more, err
}

func (p *pass) discard(isWorkFile bool) disposal {
	return func(dir *tree.Dir, path string) error {
		return p.trash.put(dir, path, isWorkFile, p.plan.changes.Young)
	}
}

// removeForeign clears the way for the receiver's own copy of what is another user's, which it can neither update nor take over.
func (p *pass) removeForeign() (err error) {
	for i := 0; i < len(p.plan.foreign) && err == nil; i++ {
		path := p.plan.foreign[i]
		err = p.volume.at(path, func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			parent.Unlock()
			if !n.IsDir {
				return p.discard(false)(parent, path)
			} else if parent.Remove(n) != nil {
				return passes.Unwritable(fmt.Sprintf("%q belongs to uid %d: %v", path, info.UID, unix.EPERM), os.Geteuid())
			}
			return nil
		})
	}
	return err
}

func asideBatch() string { return asideName + "/" + time.Now().UTC().Format(batchLayout) }

// setAside moves what is still in the way of a path that has changed its type.
func (v *volume) setAside(paths []string, warn func(moverapi.Warning)) (err error) {
	batch := asideBatch()
	for i := 0; i < len(paths) && err == nil; i++ {
		err = v.at(paths[i], func(parent *tree.Dir, n tree.Name, _ tree.Info) error {
			parent.Unlock()
			if n.IsDir && parent.Remove(n) == nil {
				return nil
			}
			dir, _ := tree.Split(paths[i])
			return v.state.Within(strings.TrimSuffix(batch+"/"+dir, "/"), makePrivate, func(aside *tree.Dir) error {
				if err := move(parent, n, aside); err != nil {
					return err
				}
				warn(moverapi.Warning{Kind: moverapi.WarningSetAside, Message: fmt.Sprintf(
					"%q has changed between file and directory; the target's old one is kept in %s", paths[i], statePath(batch))})
				return nil
			})
		})
	}
	return err
}

// backdate makes rsync copy files. Should the pass be cut, the next still sees that they differ.
func (v *volume) backdate(paths []string) (err error) {
	for i := 0; i < len(paths) && err == nil; i++ {
		err = v.at(paths[i], func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			return parent.SetMTime(n.Name, info.MTime-v.tick())
		})
	}
	return err
}
