package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// An archive's modes are replaced: consumers run under other uids than the
// importer, which must itself be able to fill and remove every directory.
const (
	fileMode    fs.FileMode = 0o644
	programMode fs.FileMode = 0o755
	dirMode     fs.FileMode = 0o755
)

// A tree makes entries under a directory and follows no symlink. os.Root alone
// would follow one that stays inside, which can lead to a reserved name.
type tree struct {
	top *os.Root
	// admit is asked before a directory is made that has no entry of its own.
	admit func() error
	// open are the directories down to the last entry, as the next is usually
	// near. A directory is never removed, so they stay valid.
	open []openDir
}

type openDir struct {
	name string
	root *os.Root
}

func (t *tree) close() { t.closeFrom(0) }

func (t *tree) closeFrom(depth int) {
	for _, d := range t.open[depth:] {
		_ = d.root.Close() // Nothing is written through a directory's descriptor.
	}
	t.open = t.open[:depth]
}

// parent opens the directory that contains path, making what is missing. It is valid until the next call.
func (t *tree) parent(path []string) (dir *os.Root, name string, err error) {
	dir = t.top
	for depth, name := range path[:len(path)-1] {
		if depth >= len(t.open) || t.open[depth].name != name {
			t.closeFrom(depth)
			if err := t.descend(dir, name); err != nil {
				return nil, "", err
			}
		}
		dir = t.open[depth].root
	}
	return dir, path[len(path)-1], nil
}

func (t *tree) descend(dir *os.Root, name string) error {
	info, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = t.admit(); err == nil {
			err = makeDir(dir, name)
		}
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		err = fmt.Errorf("%w: its path leads through the symlink %s", ErrBadArchive, quote(name))
	case !info.IsDir():
		err = fmt.Errorf("%w: its path leads through the file %s", ErrBadArchive, quote(name))
	}
	if err != nil {
		return err
	}
	root, err := dir.OpenRoot(name)
	if err != nil {
		return err
	}
	t.open = append(t.open, openDir{name, root})
	return nil
}

func (t *tree) mkdir(path []string) error {
	if len(path) == 0 {
		return nil
	}
	dir, name, err := t.parent(path)
	if err != nil {
		return err
	}
	if info, err := dir.Lstat(name); err == nil && info.IsDir() {
		return nil
	}
	return replace(dir, name, func() error { return makeDir(dir, name) })
}

func (t *tree) symlink(path []string, target string) error {
	dir, name, err := t.parent(path)
	if err != nil {
		return err
	}
	return replace(dir, name, func() error { return dir.Symlink(target, name) })
}

func (t *tree) link(path, original []string) error {
	from := strings.Join(original, "/")
	missing := fmt.Errorf("%w: it is a hard link to %s, which is not an earlier file of the archive", ErrBadArchive, quote(from))
	if len(original) == 0 {
		return missing
	}
	dir, name, err := t.parent(original)
	if err != nil {
		return err
	}
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return missing
	}
	// GNU tar stores a file that was named twice as a link to itself.
	if err != nil || slices.Equal(path, original) {
		return err
	}
	if dir, name, err = t.parent(path); err != nil {
		return err
	}
	return replace(dir, name, func() error { return t.top.Link(from, strings.Join(path, "/")) })
}

// replace calls create, which must fail if name exists. An earlier file or link
// is then unlinked, so that nothing is ever written through it.
func replace(dir *os.Root, name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%w: a directory named %s came before it", ErrBadArchive, quote(name))
	}
	if err := dir.Remove(name); err != nil {
		return err
	}
	return create()
}

func createFile(dir *os.Root, name string, mode fs.FileMode) (file *os.File, err error) {
	err = replace(dir, name, func() (err error) {
		file, err = dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The umask may have taken bits away.
	if err := tolerateFixedMetadata(file.Chmod(mode)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func makeDir(dir *os.Root, name string) error {
	if err := dir.Mkdir(name, dirMode); err != nil {
		return err
	}
	info, err := dir.Lstat(name)
	if err != nil || info.Mode().Perm() == dirMode {
		return err
	}
	// An inherited setgid bit is how a volume's fsGroup reaches new files.
	return tolerateFixedMetadata(dir.Chmod(name, dirMode|info.Mode()&fs.ModeSetgid))
}

// tolerateFixedMetadata forgives volumes, such as SMB shares, whose modes and times cannot be set.
func tolerateFixedMetadata(err error) error {
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
