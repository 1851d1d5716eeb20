package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// tick is the least difference of times that rsync notices here.
func (v *volume) tick() int64 {
	if v.nanoseconds {
		return 1
	}
	return int64(2 * time.Second)
}

func (v *volume) sameTime(a, b int64) bool { return max(a-b, b-a) < v.tick() }

// at calls do with what is at a path, if anything.
func (v *volume) at(path string, do func(parent *tree.Dir, n tree.Name, info tree.Info) error) error {
	dir, name := tree.Split(path)
	err := v.inRoot(func(root *tree.Dir) error {
		return root.Within(dir, (*tree.Dir).Enter, func(parent *tree.Dir) error {
			info, err := parent.Stat(name)
			if err != nil {
				return err
			}
			return do(parent, tree.Name{Name: name, IsDir: info.Kind == tree.Directory}, info)
		})
	})
	if tree.Gone(err) {
		return nil
	}
	return err
}

// disposal takes a file out of its directory.
type disposal func(dir *tree.Dir, path string) error

func unlink(dir *tree.Dir, path string) error {
	_, name := tree.Split(path)
	return dir.Remove(tree.Name{Name: name})
}

// remove keeps excluded files, and the directories that lead to them.
func (v *volume) remove(ctx context.Context, paths []string, excludes *exclude.Set, dispose disposal) (files int64, err error) {
	for i := 0; i < len(paths) && err == nil; i++ {
		err = v.at(paths[i], func(parent *tree.Dir, n tree.Name, _ tree.Info) error {
			return eachDeletable(parent, paths[i], n, excludes, func(dir *tree.Dir, path string, n tree.Name) error {
				do := dispose
				if n.IsDir {
					do = func(dir *tree.Dir, _ string) error { return dir.Remove(n) }
				}
				err := do(dir, path)
				if errors.Is(err, unix.EACCES) {
					dir.Unlock()
					err = do(dir, path)
				}
				if err == nil && !n.IsDir {
					files++
				} else if err != nil && !errors.Is(err, unix.ENOTEMPTY) && !tree.Gone(err) {
					return err
				}
				return ctx.Err()
			})
		})
	}
	return files, err
}

// prune takes the doomed files out of the tree, as the policy says.
func (p *pass) prune() (files int64, err error) {
	dispose, disposeScratch := p.discard(false), p.discard(true)
	switch {
	case p.spec.Deletion.Mirror:
		dispose, disposeScratch = unlink, unlink
	case !p.state.Pruned:
		// These were not deleted under this policy, and may never have been the source's. So they do not expire.
		batch, warned := asideBatch(), false
		dispose = func(dir *tree.Dir, path string) error {
			if !warned {
				warned = true
				p.warn(moverapi.Warning{Kind: moverapi.WarningSetAside, Message: fmt.Sprintf(
					"the target had files that the source has not, such as %q; they are kept in %s/%s/%s until you remove them", path, moverapi.StateDir, stateName, batch)})
			}
			return p.volume.withRoom(func() error { return p.volume.store(dir, path, batch, false) })
		}
	}
	ctx := p.peer.session.Context
	// Journals go first: without its journal a database is old, but with another's it is corrupt.
	if files, err = p.volume.remove(ctx, p.plan.scratch, p.peer.excludes, disposeScratch); err != nil {
		return files, err
	}
	more, err := p.volume.remove(ctx, p.plan.doomed, p.peer.excludes, dispose)
	return files + more, err
}

func (p *pass) discard(isScratch bool) disposal {
	return func(dir *tree.Dir, path string) error {
		return p.trash.put(dir, path, isScratch, p.plan.turnover.young)
	}
}

// reclaim clears the way for the receiver's own copy of what is another user's, which it can neither update nor take over.
func (p *pass) reclaim() (err error) {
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
					"%q has changed between file and directory; the target's old one is kept in %s/%s/%s", paths[i], moverapi.StateDir, stateName, batch)})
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
