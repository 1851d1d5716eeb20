// Package owners finds out whose files a directory contains, for a mover that was
// denied access to say who would not be. It only reads.
package owners

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	lostAndFound  = "lost+found"
	receiverState = moverapi.StateDir + "/sync"
)

// Survey walks as much of dir as it may, and follows no symlink. It returns nil if dir does not exist.
func Survey(ctx context.Context, dir string) *moverapi.Owners {
	found, root := open(dir)
	if root != nil {
		defer func() { _ = root.Close() }()
		found.State = cmp.Or(lookAt(root, receiverState), found.State)
		found.Unlisted = walk(ctx, root, found, true) != nil
	} else if info, err := os.Stat(dir); err == nil && found != nil && !info.IsDir() {
		// A block device is its volume's one file, so a mover that joins its group can use it.
		found.Add(found.Root.UID, found.Root.GID)
	}
	return found
}

// SurveyImport is Survey for an import whose output goes to dest, relative to dir.
// It does not look into directories: an import touches none but those that lead there.
func SurveyImport(ctx context.Context, dir, dest string) *moverapi.Owners {
	found, root := open(dir)
	if root == nil {
		return found
	}
	defer func() { _ = root.Close() }()
	found.Unlisted = eachEntry(ctx, root, func(info fs.FileInfo) {
		if !isReserved(info.Name()) {
			found.Add(InodeOf(info).UID, InodeOf(info).GID)
		}
	}) != nil
	for dest = path.Dir(dest); dest != "." && dest != "/" && found.Dest == nil; dest = path.Dir(dest) {
		found.Dest = lookAt(root, dest)
	}
	return found
}

// open gives no root for a directory that cannot be read.
func open(dir string) (*moverapi.Owners, *os.Root) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, nil
	}
	found := &moverapi.Owners{Root: InodeOf(info), Unlisted: true}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return found, nil
	}
	found.State = lookAt(root, moverapi.StateDir)
	return found, root
}

func lookAt(root *os.Root, name string) *moverapi.Inode {
	info, err := root.Lstat(name)
	if err != nil {
		return nil
	}
	return new(InodeOf(info))
}

// InodeOf is the owner, group and permissions of a file.
func InodeOf(info fs.FileInfo) moverapi.Inode {
	stat := info.Sys().(*syscall.Stat_t)
	return moverapi.Inode{UID: stat.Uid, GID: stat.Gid, Mode: uint32(info.Mode().Perm())}
}

func isReserved(name string) bool {
	return name == moverapi.StateDir || name == lostAndFound || strings.HasPrefix(name, exclude.DisplacedState)
}

func walk(ctx context.Context, dir *os.Root, found *moverapi.Owners, top bool) error {
	return eachEntry(ctx, dir, func(info fs.FileInfo) {
		if top && isReserved(info.Name()) {
			return
		}
		found.Add(InodeOf(info).UID, InodeOf(info).GID)
		if !info.IsDir() {
			return
		}
		// Of a directory that is closed to us, its own owner is all that we need to know.
		if child, err := dir.OpenRoot(info.Name()); err == nil {
			_ = walk(ctx, child, found, false)
			_ = child.Close()
		}
	})
}

func eachEntry(ctx context.Context, dir *os.Root, visit func(fs.FileInfo)) error {
	return dirs.EachName(dir, ".", func(name string) error {
		if info, err := dir.Lstat(name); err == nil {
			visit(info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return ctx.Err()
	})
}
