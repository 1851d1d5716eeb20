package receiver

import (
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// An empty target is filled out of sight and then moved into place. That saves rsync
// a temporary name and a rename for every file, and still shows none half written.
// With small files that is about a sixth of the receiver's CPU on a local disk, and a
// round trip for each on NFS, which adds up to many minutes for a million.

// firstCopy asks for another pass unless it has done it all.
func (p *pass) firstCopy() error {
	if err := p.volume.dropStage(); err != nil {
		return err
	}
	stage, err := p.volume.state.Make(firstName, 0o700)
	if err != nil {
		return err
	}
	stage.Close()
	staging := p.peer.client
	staging.Dir, staging.InPlace, p.copiedTree = p.volume.state.Path(firstName), true, true
	failed := p.transfer(staging, nil)
	all, err := p.endFirstCopy(failed == nil && p.changed == 0)
	if empty, _ := p.volume.root.Empty(p.peer.excludes.Match); !empty {
		// The source may have got its first files only since the listing.
		p.plan.differs = true
	}
	switch {
	case err != nil:
		return err
	case failed != nil && failure.ReasonOf(failed) != moverapi.ReasonTransferFailed:
		return failed
	case failed != nil || p.changed > 0 || !all:
		// An ordinary pass fetches the rest, or says why it cannot.
		p.outcome.NeedFull, p.peer.copiedFirst = true, true
		return nil
	}
	return p.fetch(p.peer.client, items{}, true)
}

// endFirstCopy publishes what has been staged, and reports whether that was all of it.
// Unless rsync has ended cleanly, the files that it may not have finished are kept back.
func (p *pass) endFirstCopy(clean bool) (all bool, err error) {
	v, began := p.volume, p.state.FirstCopy
	err = v.state.Within(firstName, (*tree.Dir).Enter, func(stage *tree.Dir) error {
		// Without its start, no file of a first copy is known to be whole.
		if began == 0 {
			return nil
		}
		if !clean {
			if err := v.state.Within(partialName, makePrivate, func(partial *tree.Dir) error { return moveUnfinished(stage, partial, began) }); err != nil {
				return err
			}
			if err := v.unlockPartials(); err != nil {
				return err
			}
		}
		if err := v.publish(firstName, p.peer.excludes, nil); err != nil {
			return err
		}
		all, err = stage.Empty(func(string, bool) bool { return false })
		return err
	})
	if err != nil && !tree.Gone(err) {
		return false, err
	}
	if err := v.drop(firstName); err != nil || began == 0 {
		return false, err
	}
	p.state.FirstCopy = 0
	return all, p.saveState()
}

// justBefore is older than the time of any file that is written from now on.
// A file server gives files its own time, which may be coarse, and behind ours.
func (v *volume) justBefore(now time.Time) (int64, error) {
	stamp, err := v.state.Touch(lockName)
	if err != nil {
		return 0, err
	}
	return min(stamp, now.UnixNano()) - int64(time.Second), nil
}

func makePrivate(parent *tree.Dir, name string) (*tree.Dir, error) { return parent.Make(name, 0o700) }

// moveUnfinished moves to partial each file that lacks the source's time, which rsync
// gives it last. One that rsync gave up on has the time zero.
func moveUnfinished(dir, partial *tree.Dir, began int64) error {
	names, err := dir.Names()
	for i := 0; i < len(names) && err == nil; i++ {
		n := names[i]
		if n.IsDir {
			err = dir.Within(n.Name, (*tree.Dir).Enter, func(child *tree.Dir) error { return moveUnfinished(child, partial, began) })
			continue
		}
		var info tree.Info
		if info, err = dir.Stat(n.Name); err != nil || info.Kind != tree.Regular || info.MTime < began && info.MTime/int64(time.Second) != 0 {
			continue
		}
		dir.Unlock()
		// rsync resumes a partial file in place, which must not change another of its names.
		if earlier, _ := partial.Stat(n.Name); info.Links > 1 || info.Size <= earlier.Size || dir.Rename(n.Name, partial, n.Name) != nil {
			err = dir.Remove(n)
		}
	}
	return err
}
