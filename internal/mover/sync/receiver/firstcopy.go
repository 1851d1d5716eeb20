package receiver

import (
	"context"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// An empty target is filled out of sight and then moved into place. That saves rsync
// a temporary name and a rename for every file, and still shows none half written.
// With small files that is about a sixth of the receiver's CPU on a local disk, and a
// round trip for each on NFS, which adds up to many minutes for a million.

// firstCopy reports whether it has done it all. If not, it has published the whole
// files, and an ordinary transfer is to fetch the rest or say why it cannot.
func (p *pass) firstCopy() (done bool, err error) {
	stage, err := p.volume.state.Make(firstName, 0o700)
	if err != nil {
		return false, err
	}
	stage.Close()
	staging := p.peer.client
	staging.Dir, staging.InPlace = p.volume.state.Path(firstName), true
	report, err := p.transfer(staging, nil)
	if err != nil {
		return false, err
	}
	clean := report == rsync.Report{}
	published, err := p.endFirstCopy(clean)
	if err != nil || !clean || published == "" {
		return false, err
	}
	// The root's own attributes come with any name in it.
	report, err = p.transfer(p.peer.client, []string{published})
	return err == nil && report == rsync.Report{}, err
}

// endFirstCopy publishes what has been staged, and returns what publish does. Unless
// rsync has ended cleanly, the files that it may not have finished are kept back.
func (p *pass) endFirstCopy(clean bool) (published string, err error) {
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
		published, err = v.publish(stage, p.peer.excludes)
		return err
	})
	if err != nil && !tree.Gone(err) {
		return "", err
	}
	if _, err := v.remove(context.Background(), []string{statePath(firstName)}, nil, unlink); err != nil {
		return "", err
	}
	if began == 0 {
		return "", nil
	}
	p.state.FirstCopy = 0
	return published, p.saveState()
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

// publish moves names into the root, but none that is excluded or has come there
// meanwhile. It returns one of them only if it has moved them all.
func (v *volume) publish(stage *tree.Dir, excludes *exclude.Set) (one string, err error) {
	names, err := stage.Names()
	if err != nil || len(names) == 0 {
		return "", err
	}
	all := true
	stage.Unlock()
	err = v.inRoot(func(root *tree.Dir) error {
		root.Unlock()
		for _, n := range names {
			if _, err := root.Stat(n.Name); !tree.Gone(err) || excludes.Match(n.Name, n.IsDir) {
				all = false
			} else if err := move(stage, n, root); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || !all {
		return "", err
	}
	return names[0].Name, nil
}

// move gives a name another parent, also that of a read-only directory.
func move(from *tree.Dir, n tree.Name, to *tree.Dir) error {
	if n.IsDir {
		// Moving a directory writes its "..".
		if dir, err := from.Enter(n.Name); err == nil {
			dir.Unlock()
			defer dir.Close()
		}
	}
	return from.Rename(n.Name, to, n.Name)
}
