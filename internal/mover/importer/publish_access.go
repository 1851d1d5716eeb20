package importer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Whose files they are: the importer sets the group and the mode of what it
// writes so that the application can use it, and of nothing else.

const groupWrite, otherWrite fs.FileMode = 0o020, 0o002

// nearest returns dir, or the nearest of its parents that exists.
func (w *workspace) nearest(dir string) (string, fs.FileInfo, error) {
	for {
		info, err := w.volume.Stat(dir)
		if dir == wholeDir || !errors.Is(err, fs.ErrNotExist) {
			return dir, info, err
		}
		dir = path.Dir(dir)
	}
}

// closedDir is a directory, relative to the volume, that the mover may not write.
type closedDir struct {
	error
	name  string
	inode moverapi.Inode
}

func (c closedDir) Unwrap() error { return c.error }

// checkAccess comes before the first write, so that a mover with the wrong
// identity leaves nothing in the way of one with the right one.
func (im *Importer) checkAccess(target string) error {
	w := im.work
	dirs := []string{moverapi.StateDir, w.path(""), path.Dir(target)}
	if (im.spec.MayBeTree() || im.spec.Unpack) && w.isEmptyDir(target) {
		dirs = append(dirs, target)
	}
	for _, dir := range dirs {
		dir, info, err := w.nearest(dir)
		if err != nil {
			return err
		}
		name := filepath.Join(w.volume.Name(), dir)
		if err := unix.Faccessat(unix.AT_FDCWD, name, unix.W_OK|unix.X_OK, unix.AT_EACCESS); err != nil {
			return closedDir{&fs.PathError{Op: "access", Path: name, Err: err}, dir, owners.InodeOf(info)}
		}
	}
	return nil
}

func (w *workspace) isEmptyDir(name string) bool {
	if info, err := w.volume.Lstat(name); err != nil || !info.IsDir() {
		return false
	}
	found, err := hasData(w.volume, name)
	return err == nil && !found
}

// writersOf gives the bits by which others than its owner may replace what a directory contains.
func writersOf(dir fs.FileInfo) fs.FileMode {
	if dir.Mode()&fs.ModeSticky != 0 {
		return 0
	}
	return dir.Mode() & (groupWrite | otherWrite)
}

// A grant is what output gains from the directory that it goes into.
type grant struct {
	write fs.FileMode
	// group is set if the directory hands its group on, as under an fsGroup.
	group *uint32
}

func (im *Importer) grantIn(dir string) (grant, error) {
	_, info, err := im.work.nearest(dir)
	if err != nil {
		return grant{}, err
	}
	var g grant
	if info.Mode()&fs.ModeSetgid != 0 {
		g = grant{write: writersOf(info) & groupWrite, group: new(owners.InodeOf(info).GID)}
	}
	if im.spec.AnyUser {
		g.write = writersOf(info)
	}
	return g, nil
}

// apply changes one entry that this import has made, and reports whether that is a directory.
func (g grant) apply(root *os.Root, name string) (isDir bool, err error) {
	info, err := root.Lstat(name)
	if err != nil {
		return false, err
	}
	if g.group != nil && *g.group != owners.InodeOf(info).GID {
		err = root.Lchown(name, -1, int(*g.group))
	}
	mode := info.Mode() | g.write
	if g.group != nil && info.IsDir() {
		mode |= fs.ModeSetgid
	}
	if err == nil && mode != info.Mode() && info.Mode().Type() != fs.ModeSymlink {
		err = root.Chmod(name, mode)
	}
	// The group is not one of ours, or the volume's modes are fixed, as on an SMB share.
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return info.IsDir(), err
}

func (g grant) applyBelow(ctx context.Context, root *os.Root, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if isDir, err := g.apply(root, name); !isDir || err != nil {
		return err
	}
	dir, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return dirs.EachName(dir, ".", func(name string) error { return g.applyBelow(ctx, dir, name) })
}

// share lets those who may write the destination write the staged output too.
func (im *Importer) share(ctx context.Context, from, to string) error {
	w := im.work
	if !w.isEmptyDir(to) {
		to = path.Dir(to)
	}
	g, err := im.grantIn(to)
	if err != nil || g == (grant{}) {
		return err
	}
	if err := g.applyBelow(ctx, w.dir, from); err != nil {
		return err
	}
	return w.flushAll()
}

// makeDirs is MkdirAll, with a grant for each directory that it makes.
func (w *workspace) makeDirs(dir string, g grant) error {
	if dir == wholeDir {
		return nil
	}
	if err := w.makeDirs(path.Dir(dir), g); err != nil {
		return err
	}
	err := w.volume.Mkdir(dir, dirMode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err == nil {
		_, err = g.apply(w.volume, dir)
	}
	return err
}
