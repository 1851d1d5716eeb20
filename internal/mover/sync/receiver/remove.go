package receiver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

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
			// The directory may have been given the source's time already. If it is another's, it keeps none.
			if before, err := parent.Stat("."); err == nil {
				defer func() { _ = parent.SetMTime(".", before.MTime) }()
			}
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

// eachDeletable visits what is not excluded at and under a name, children first. excludes may be nil.
func eachDeletable(parent *tree.Dir, path string, n tree.Name, excludes *exclude.Set, visit func(*tree.Dir, string, tree.Name) error) error {
	if excludes != nil && path != "" && excludes.Match(path, n.IsDir) {
		return nil
	}
	if n.IsDir {
		err := parent.Within(n.Name, (*tree.Dir).Enter, func(dir *tree.Dir) error {
			names, err := dir.Names()
			for i := 0; i < len(names) && err == nil; i++ {
				err = eachDeletable(dir, tree.Join(path, names[i].Name), names[i], excludes, visit)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return visit(parent, path, n)
}

// store moves a file to its own path under a directory of the state. The error is fs.ErrExist if something is in the way there.
func (v *volume) store(from *tree.Dir, path, under string, replace bool) error {
	dir, name := tree.Split(path)
	err := v.inBatch(under, dir, func(to *tree.Dir) error {
		if _, err := to.Stat(name); err == nil && !replace {
			return fs.ErrExist
		}
		err := from.Rename(name, to, name)
		if errors.Is(err, unix.EXDEV) {
			return moveAcross(from, name, to)
		}
		return err
	})
	switch _, still := from.Stat(name); {
	case err == nil || tree.Gone(still):
		return nil
	case errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP), errors.Is(err, unix.EISDIR):
		return fs.ErrExist
	case tree.Gone(err):
		// The state has gone, which must not pass for the file having gone.
		return failure.New(moverapi.ReasonTargetUnwritable, "cannot keep %q in %s: %s", path, v.state.Path(under), err.Error())
	}
	return err
}

// inBatch calls do with a batch's counterpart of a directory of the tree, which it makes if need be.
func (v *volume) inBatch(batch, dir string, do func(*tree.Dir) error) error {
	path := ""
	open := func(parent *tree.Dir, name string) (*tree.Dir, error) {
		path = tree.Join(path, name)
		child, err := parent.Child(name)
		if !tree.Gone(err) {
			return child, err
		}
		if child, err = makePrivate(parent, name); err == nil {
			// A restore otherwise makes it private to the receiver's user.
			_ = v.at(path, func(_ *tree.Dir, _ tree.Name, model tree.Info) error {
				uid := -1
				if v.identity.anyone {
					uid = int(model.UID)
				}
				return errors.Join(child.File().Chown(uid, int(model.GID)), child.SetMode(model.Mode|0o700))
			})
		}
		return child, err
	}
	return v.state.Within(batch, makePrivate, func(top *tree.Dir) error { return top.Within(dir, open, do) })
}

// moveAcross is for a directory of the target that is another filesystem. It keeps only regular files.
func moveAcross(from *tree.Dir, name string, to *tree.Dir) error {
	info, err := from.Stat(name)
	if err == nil && info.Kind == tree.Regular {
		_ = to.Remove(tree.Name{Name: name}) // Creating it meets any error again.
		if err = copyFile(from, name, to); err != nil {
			_ = to.Remove(tree.Name{Name: name})
			return err
		}
		err = to.SetMTime(name, info.MTime)
	}
	if err != nil {
		return err
	}
	return from.Remove(tree.Name{Name: name})
}

func copyFile(from *tree.Dir, name string, to *tree.Dir) error {
	in, err := from.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}
