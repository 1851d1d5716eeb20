package receiver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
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
	p.outcome.Deleted, err = p.finishSwitch(p.warn)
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

// newJournal also makes sure that the receiver may write where it will have to, as there is no way back.
func (p *pass) newJournal() (*journal, error) {
	j := &journal{
		Excludes: p.peer.excludes.Patterns(), Fate: p.fate(), WorkFiles: p.plan.workFiles, Deletions: slices.Concat(p.plan.obstacles, p.plan.deletions),
		Conflicts: p.plan.conflicts, Kept: keptBy(p.peer.client.Options), Copy: p.copyAfter(), Clock: p.listing.Clock,
	}
	for _, path := range p.plan.foreign {
		// A rename replaces another user's file, but a directory has to make way.
		err := p.volume.at(path, func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			if !n.IsDir {
				return nil
			} else if names, _ := os.ReadDir(parent.Path(n.Name)); len(names) > 0 {
				return notOurs(path, info)
			}
			j.Conflicts = append(j.Conflicts, path)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	note := func(path string, info tree.Info) {
		j.Dirs = append(j.Dirs, stagedDir{Path: []byte(path), Mode: info.Mode, MTime: info.MTime})
	}
	var visit func(staged, target *tree.Dir, dir string) error
	visit = func(staged, target *tree.Dir, dir string) error {
		names, err := staged.Names()
		if err == nil && len(names) > 0 {
			err = target.Writable()
		}
		for i := 0; i < len(names) && err == nil; i++ {
			n, path := names[i], tree.Join(dir, names[i].Name)
			if !n.IsDir || p.peer.excludes.Match(path, true) {
				continue
			}
			var info tree.Info
			info, err = staged.Stat(n.Name)
			note(path, info)
			if have, _ := target.Stat(n.Name); err == nil && have.Kind == tree.Directory && !slices.Contains(j.Conflicts, path) {
				err = withBoth(staged, target, n.Name, func(staged, target *tree.Dir) error { return visit(staged, target, path) })
			}
		}
		return err
	}
	info, err := p.volume.state.Stat(stageName)
	if err != nil {
		return nil, err
	}
	note("", info)
	return j, p.volume.state.Within(stageName, (*tree.Dir).Enter, func(staged *tree.Dir) error {
		return p.volume.inRoot(func(root *tree.Dir) error { return visit(staged, root, "") })
	})
}

// decide is the point of no return, which finishSwitch saves first of all.
func (p *pass) decide(j *journal) {
	p.state.Charge(p.charge, time.Now())
	p.notePruned()
	p.state.Began = cmp.Or(p.state.Began, p.listing.Clock)
	p.state.Settled, p.state.OnceToken, p.state.Sealed, p.state.Cleared, p.state.OwesDeletions = false, "", 0, false, false
	p.setCopy(moverapi.Copy{State: moverapi.CopySwitching, Time: j.Copy.Time, Snapshot: j.Copy.Snapshot})
}

// finishSwitch does nothing unless one is under way. No signal interrupts it. It returns how many files it has deleted.
func (r *Receiver) finishSwitch(warn func(moverapi.Warning)) (deleted int64, err error) {
	v := r.volume
	if r.state.Copy.State != moverapi.CopySwitching {
		return 0, nil
	}
	j, err := loadJournal(v.state)
	if err != nil {
		return 0, err
	}
	if err := r.saveState(); err != nil {
		return 0, err
	}
	excludes := exclude.New(j.Excludes)
	if !r.state.Cleared {
		if deleted, err = r.clear(j, pruner{Receiver: r, fate: j.Fate, excludes: excludes, warn: warn}); err != nil {
			return deleted, err
		}
	}
	err = v.withRoom(func() error {
		return v.publish(stageName, excludes, func(path string) error { return v.setAside([]string{path}, warn) })
	})
	for i := len(j.Dirs) - 1; i >= 0 && err == nil; i-- {
		err = v.restoreDir(j.Dirs[i], j.Kept)
	}
	if err == nil {
		err = v.root.FlushFilesystem()
	}
	if err != nil {
		return deleted, err
	}
	r.state.Clock, r.clock = j.Clock, j.Clock
	if err := r.seal(j.Copy); err != nil {
		return deleted, err
	}
	return deleted, errors.Join(v.dropStage(), v.state.Remove(tree.Name{Name: journalName}))
}

// clear makes the journal's deletions.
func (r *Receiver) clear(j *journal, p pruner) (deleted int64, err error) {
	if deleted, err = p.prune(context.Background(), j.WorkFiles, j.Deletions); err == nil {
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
