package receiver

import (
	"context"
	"fmt"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/batches"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// fate is what becomes of the files that leave the tree. Its values are stored in a journal.
type fate string

const (
	fateDeleted fate = "deleted"
	fateTrash   fate = "trash"
	// fateAside is for files that were not deleted under this policy, and may never have been the source's. They do not expire.
	fateAside fate = "aside"
)

func (p *pass) fate() fate {
	switch {
	case p.spec.Deletion.Mirror:
		return fateDeleted
	case p.state.Pruned:
		return fateTrash
	default:
		return fateAside
	}
}

// pruner takes names out of the tree.
type pruner struct {
	*Receiver
	fate     fate
	excludes *exclude.Set
	young    guard.Span
	warn     func(moverapi.Warning)
}

func (p *pass) pruner() pruner {
	return pruner{Receiver: p.Receiver, fate: p.fate(), excludes: p.peer.excludes, young: p.plan.changes.Young, warn: p.warn}
}

// prune returns how many files have gone.
func (p pruner) prune(ctx context.Context, workFiles, others []string) (files int64, err error) {
	dispose, disposeWorkFile := p.discard(false), p.discard(true)
	switch p.fate {
	case fateDeleted:
		dispose, disposeWorkFile = unlink, unlink
	case fateAside:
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
	// Journals go first: without its journal a database is old, but with another's it is corrupt.
	if files, err = p.volume.remove(ctx, workFiles, p.excludes, disposeWorkFile); err == nil {
		var more int64
		more, err = p.volume.remove(ctx, others, p.excludes, dispose)
		files += more
	}
	p.record.Deleted(files)
	p.targetFiles = max(p.targetFiles-files, 0)
	return files, err
}

func (p pruner) discard(isWorkFile bool) disposal {
	return func(dir *tree.Dir, path string) error { return p.trash.put(dir, path, isWorkFile, p.young) }
}

func asideBatch() string { return asideName + "/" + batches.Name(time.Now(), false) }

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
			return v.inBatch(batch, dir, func(aside *tree.Dir) error {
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
