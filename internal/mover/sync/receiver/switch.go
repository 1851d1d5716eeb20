package receiver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A switch takes the target from one complete state to the next. Everything that
// is to change is staged, and a journal lists the rest. Both are flushed, and then
// one write of the state decides: before it the tree is untouched, and after it
// any receiver can finish without a sender, as every step may be repeated.

// stageAndSwitch is update for a target that must not be left between two passes.
func (p *pass) stageAndSwitch() error {
	if len(p.plan.mounts) > 0 {
		return failure.New(moverapi.ReasonTargetUnwritable,
			"%q is another filesystem than the target's root, and only a target of one filesystem can be kept a point in time; exclude it, or sync it by itself", p.plan.mounts[0])
	}
	if _, err := p.reuse(); err != nil {
		return err
	}
	if err := p.stage(p.plan.wanted); err != nil {
		return err
	}
	if path, found := p.findUnstaged(); found && !p.fromSnapshot() {
		p.outcome.NeedFull = true
		p.peer.rounds++
		return nil
	} else if found {
		return failure.New(moverapi.ReasonSourceUnreadable, "the source changed while it was read, at %q, so it is no snapshot; the copy is as it was", path)
	}
	// A file that still had a name there would not go to the trash.
	if err := p.volume.drop(earlierName); err != nil {
		return err
	}
	j, err := p.newJournal()
	if err == nil {
		err = j.save(p.volume.state)
	}
	if err == nil {
		err = p.volume.root.FlushFilesystem()
	}
	if err == nil {
		err = saveShown(p.volume.state, nil)
	}
	if err != nil {
		return err
	}
	p.decide(j)
	if p.outcome.Deleted, err = p.applyJournal(j, p.warn); err == nil {
		err = p.endSwitch(j)
	}
	p.targetFiles += p.plan.added
	p.lastFull, p.switched = 0, true
	return err
}

// findUnstaged returns a wanted name that the stage does not have as it was listed. rsync passes over one that has gone.
func (p *pass) findUnstaged() (path string, found bool) {
	for it := range p.plan.wanted.all() {
		info, err := os.Lstat(p.volume.state.Path(stageName + "/" + it.path()))
		if tree.Gone(err) || err == nil && info.IsDir() != (it.Kind == tree.Directory) ||
			err == nil && it.Kind == tree.Regular && (info.Size() != it.Size || !p.volume.sameTime(info.ModTime().UnixNano(), it.MTime)) {
			return it.path(), true
		}
	}
	return ".", p.changed > 0
}

// decide is the point of no return, which applyJournal saves first of all.
func (p *pass) decide(j *journal) {
	p.state.Charge(p.charge, time.Now())
	p.notePruned()
	p.state.Began = cmp.Or(p.state.Began, p.listing.Clock)
	p.state.Settled, p.state.OnceToken, p.state.Sealed, p.state.Cleared, p.state.OwesDeletions = false, "", 0, false, false
	p.setCopy(moverapi.Copy{State: moverapi.CopySwitching, Time: j.Copy.Time, Snapshot: j.Copy.Snapshot})
}

// resumeSwitch does nothing unless one was cut off.
func (r *Receiver) resumeSwitch(warn func(moverapi.Warning)) error {
	if r.state.Copy.State != moverapi.CopySwitching {
		return nil
	}
	j, err := loadJournal(r.volume.state)
	if err != nil {
		return err
	}
	if _, err := r.applyJournal(j, warn); err != nil {
		return err
	}
	if r.volume.usedSince(j) {
		j.Copy = moverapi.Copy{State: moverapi.CopyMixed, Time: j.Copy.Time, Why: whyWritten}
	}
	return r.endSwitch(j)
}

// applyJournal changes the tree, and no signal interrupts it. It returns how many files it has deleted.
func (r *Receiver) applyJournal(j *journal, warn func(moverapi.Warning)) (deleted int64, err error) {
	if err := r.saveState(); err != nil {
		return 0, err
	}
	v, excludes := r.volume, exclude.New(j.Excludes)
	p := pruner{Receiver: r, fate: j.Fate, excludes: excludes, warn: warn}
	if !r.state.Cleared {
		if deleted, err = r.clear(j, p); err != nil {
			return deleted, err
		}
	}
	err = v.withRoom(func() error {
		return v.publish(stageName, excludes, func(path string) error { return v.setAside([]string{path}, warn) })
	})
	// Only now does it show whether a file has another name that stays, or must go to the trash.
	if err == nil || isFull(err) {
		more, failed := p.prune(context.Background(), nil, j.Deletions)
		deleted, err = deleted+more, cmp.Or(err, failed)
	}
	for i := len(j.Dirs) - 1; i >= 0 && err == nil; i-- {
		err = v.restoreDir(j.Dirs[i], j.Kept)
	}
	return deleted, err
}

// endSwitch flushes the tree, and only then says what it is.
func (r *Receiver) endSwitch(j *journal) error {
	v := r.volume
	if err := v.root.FlushFilesystem(); err != nil {
		return err
	}
	r.state.Clock, r.clock = j.Clock, j.Clock
	if err := r.seal(j.Copy); err != nil {
		return err
	}
	return errors.Join(v.dropStage(), v.state.Remove(tree.Name{Name: journalName}))
}

// clear makes way for the stage.
func (r *Receiver) clear(j *journal, p pruner) (deleted int64, err error) {
	if deleted, err = p.prune(context.Background(), j.WorkFiles, j.Obstacles); err == nil {
		err = r.volume.setAside(j.Conflicts, p.warn)
	}
	if err != nil || len(j.Conflicts) == 0 && !r.volume.foldsCase {
		return deleted, err
	}
	// Some of these paths are about to be used again, so this step must not be repeated.
	if err := r.volume.root.FlushFilesystem(); err != nil {
		return deleted, err
	}
	r.state.Cleared = true
	if err = r.saveState(); err != nil {
		r.state.Cleared = false
	}
	return deleted, err
}

// restoreDir gives a directory of the target what rsync had given the staged one.
func (v *volume) restoreDir(d stagedDir, kept tree.Kept) error {
	path := string(d.Path)
	err := v.inRoot(func(root *tree.Dir) error {
		return root.Within(path, (*tree.Dir).Enter, func(target *tree.Dir) error {
			// One that was moved whole is no longer in the stage, and has its attributes.
			err := v.state.Within(stageName, (*tree.Dir).Enter, func(stage *tree.Dir) error {
				return stage.Within(path, (*tree.Dir).Enter, func(staged *tree.Dir) error { return target.Imitate(staged, kept) })
			})
			if tree.Gone(err) {
				err = nil
			}
			return errors.Join(err, target.SetMTime(".", d.MTime), target.SetMode(d.Mode))
		})
	})
	// A volume's root is often not the mover's own, and some filesystems keep no modes.
	if errors.Is(err, os.ErrPermission) || tree.Gone(err) {
		return nil
	}
	return err
}
