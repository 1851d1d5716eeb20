package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// writtenBackAfter is ten times as long as the kernel leaves a page unwritten.
const writtenBackAfter = 5 * time.Minute

// update changes the target file by file. What the source no longer has goes last, as its replacement may be on the way.
func (p *pass) update() error {
	if err := p.saveIntent(); err != nil {
		return err
	}
	err := p.makeWay()
	if err == nil {
		err = p.copy()
	}
	if p.lastFull = 0; p.copiedTree {
		p.lastFull = p.listing.Clock
	}
	err = explain(err)
	isFull := failure.ReasonOf(err) == moverapi.ReasonNoSpace
	if !isFull && (!mayGoOn(err) || p.outcome.NeedFull && !p.begin.Bare) {
		return err
	}
	before := p.outcome.Deleted
	if err := p.endDeletions(); err != nil {
		return err
	}
	if isFull && p.outcome.Deleted > before {
		p.outcome.NeedFull = true
		return nil
	}
	return err
}

// trusted reports whether the listing shows all that the source has.
func (p *pass) trusted() bool { return p.listing.Full && p.end.Unreadable == "" }

// saveIntent notes in the state what the pass is about to do, in case of a crash.
// Most small passes have nothing to note, and so wait for no disk.
func (p *pass) saveIntent() (err error) {
	if p.begin.Bare {
		if p.state.FirstCopy, err = p.volume.justBefore(p.began); err != nil {
			return err
		}
	}
	if p.trusted() && p.state.Approved == "" {
		p.state.SourceID = p.listing.SourceID
	}
	if p.spec.Deletion.Retain || p.trusted() && len(p.plan.deletions)+len(p.plan.obstacles) == 0 {
		p.state.Pruned = !p.spec.Deletion.Retain
	}
	p.state.Began = cmp.Or(p.state.Began, p.listing.Clock)
	idle := p.idle()
	if idle && !p.live {
		// The flush saves all this.
		return nil
	}
	owes := p.limit != nil && len(p.plan.deletions) > 0
	news := p.listing.Full || p.listing.Rolled || p.state.Settled || !idle && p.state.Unflushed == 0 || owes && !p.state.OwesDeletions
	before := p.state
	if news {
		if err := p.noteUnflushed(idle); err != nil {
			return err
		}
	}
	// After a restart, every file that is newer than the saved clock is read again. A first pass reads none before its own.
	p.state.Settled, p.state.OnceToken, p.state.Clock = false, "", cmp.Or(p.clock, p.state.Clock, p.listing.Clock)
	if p.state.OwesDeletions = p.state.OwesDeletions || owes; !idle {
		p.state.Sealed = 0
		p.setCopy(p.state.mixed(whyLive))
	}
	if !news {
		return nil
	}
	if err = p.saveBeforeDeleting(); err != nil {
		// The next pass must find it news too, or it would write a tree whose saved state says a point in time.
		p.state = before
		p.setCopy(before.Copy)
	}
	return err
}

// noteUnflushed also moves the time on, as passes that follow changes never flush.
func (p *pass) noteUnflushed(idle bool) error {
	now, err := p.volume.justBefore(p.began)
	switch s := &p.state; {
	case err != nil:
	case s.Unflushed == 0 && !idle:
		s.Unflushed = cmp.Or(s.Sealed, now)
	case s.Unflushed != 0 && p.unchecked == 0:
		s.Unflushed = max(s.Unflushed, now-int64(writtenBackAfter))
	}
	return err
}

func (p *pass) saveBeforeDeleting() error {
	err := p.state.save(p.volume.state)
	if isFull(err) {
		// A full target must still be able to delete, and partial files may be what filled it.
		_ = p.volume.dropUnfinished() // Saving says whether that was enough.
		err = p.saveState()
	}
	return err
}

// makeWay makes the changes that come before rsync's, and that it is not trusted with.
func (p *pass) makeWay() error {
	if err := p.stageAhead(); err != nil {
		return err
	}
	// A file that still had a name there would not go to the trash.
	if err := p.volume.drop(earlierName); err != nil {
		return err
	}
	if err := p.removeForeign(); err != nil {
		return err
	}
	var early []string
	early, p.plan.deletions = p.orderDeletions()
	if err := p.delete(p.plan.workFiles, early); err != nil {
		return err
	}
	if err := p.volume.setAside(p.plan.conflicts, p.warn); err != nil {
		return err
	}
	if p.hasStage {
		// A name that has changed its type again is left to the next pass.
		if err := errors.Join(p.volume.publish(stageName, p.peer.excludes, nil), p.volume.dropStage()); err != nil {
			return err
		}
	}
	p.targetFiles += p.plan.added
	return p.backdate()
}

// orderDeletions splits them into those that must come before any new name, and those that can wait.
func (p *pass) orderDeletions() (early, late []string) {
	if p.volume.foldsCase {
		return slices.Concat(p.plan.obstacles, p.plan.deletions), nil
	}
	return p.plan.obstacles, p.plan.deletions
}

// stageAhead has the renamed files, and those whose name is taken, ready to be moved into place.
func (p *pass) stageAhead() error {
	if !p.peer.hello.Exact || p.begin.Bare {
		return nil
	}
	ahead, err := p.reuse()
	if err != nil {
		return err
	}
	for it := range p.plan.wanted.all() {
		if it.marks&(blocked|nested) == blocked {
			ahead.add(it)
		}
	}
	if ahead.count == 0 {
		return nil
	}
	// The transfer to the names' own places fetches what this one has not, or says why it cannot.
	if err := p.stage(ahead); err != nil {
		p.record.Logf("Some names could not be fetched ahead: %q", err)
		p.hasStage = false
		return cmp.Or(p.peer.session.Err(), p.abandonStage())
	}
	return nil
}

// abandonStage has rsync fetch all that the stage would have brought.
func (p *pass) abandonStage() error {
	for it := range p.reused.all() {
		p.plan.wanted.add(it)
	}
	p.reused, p.shared = items{}, nil
	return p.volume.dropStage()
}

// delete counts the pass's deletions against the guards before it makes the first.
func (p *pass) delete(workFiles, others []string) error {
	if len(others) > 0 {
		if err := p.chargeGuards(); err != nil {
			return err
		}
	}
	files, err := p.pruner().prune(p.peer.session.Context, workFiles, others)
	p.outcome.Deleted += files
	return err
}

func (p *pass) chargeGuards() error {
	if p.charged {
		return nil
	}
	charged, alters := p.state.Deletions, p.state.Alters(p.charge)
	p.state.Charge(p.charge, time.Now())
	if alters {
		if err := p.saveBeforeDeleting(); err != nil {
			// The next attempt charges the same files again.
			p.state.Deletions = charged
			return err
		}
	}
	p.charged = true
	return nil
}

func (p *pass) endDeletions() error {
	if err := cmp.Or(p.chargeGuards(), p.peer.session.Err()); err != nil {
		return err
	}
	if err := p.delete(nil, p.plan.deletions); err != nil {
		return err
	}
	p.state.OwesDeletions = p.state.OwesDeletions && (p.end.Unreadable != "" || p.listing.Behind)
	if !p.trusted() || !p.notePruned() {
		return nil
	}
	return errors.Join(p.saveState(), saveShown(p.volume.state, nil))
}

// notePruned is for a pass that makes all the deletions that there are, and reports whether that is news.
func (p *pass) notePruned() bool {
	pruned := !p.spec.Deletion.Retain
	news := p.state.Approved != "" || p.state.Pruned != pruned || p.state.Turned
	p.state.EndApproval()
	p.state.SourceID, p.state.Pruned, p.state.Turned = p.listing.SourceID, pruned, false
	return news
}

// removeForeign clears the way for the receiver's own copy of what is another user's, which it can neither update nor take over.
func (p *pass) removeForeign() (err error) {
	for i := 0; i < len(p.plan.foreign) && err == nil; i++ {
		path := p.plan.foreign[i]
		err = p.volume.at(path, func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			parent.Unlock()
			if !n.IsDir {
				return p.pruner().discard(false)(parent, path)
			} else if parent.Remove(n) != nil {
				return notOurs(path, info)
			}
			return nil
		})
	}
	return err
}

func notOurs(path string, info tree.Info) error {
	return passes.Unwritable(fmt.Sprintf("%q belongs to uid %d: %v", path, info.UID, unix.EPERM), os.Geteuid())
}

// backdate makes rsync copy files. Should the pass be cut, the next still sees that they differ.
func (p *pass) backdate() error {
	for it := range p.plan.wanted.all() {
		if it.marks&(stale|rewritten) == 0 || p.shared[it.path()] {
			continue
		}
		err := p.volume.at(it.path(), func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			// Its other names get the wrong time too, and may not be wanted.
			p.outcome.NeedFull = p.outcome.NeedFull || info.Links > 1 && info.Links != it.Links
			return parent.SetMTime(n.Name, info.MTime-p.volume.tick())
		})
		// As a mere precaution, it must not fail on another user's file, which rsync can replace.
		if err != nil && it.marks&stale != 0 {
			return err
		}
	}
	return nil
}
