package kept

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// Tally is what a Fetch has done.
type Tally struct {
	Files, Bytes int64
	// Left counts the files that existed and were left as they are, and FirstLeft names one.
	Left      int64
	FirstLeft string
}

// An unpacker changes the owner, mode and time only of what it has made.
type unpacker struct {
	Tally
	root      *os.Root
	to        string
	overwrite bool
	// made are the directories that get their mode and time once they are full.
	made []*tar.Header
}

func (u *unpacker) unpack(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		isDir := header.Typeflag == tar.TypeDir
		if isAbove := isDir && path.Base(path.Clean(header.Name)) == ".."; !isAbove && !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the server sent the name %q", header.Name)
		}
		switch header.Name = path.Join(u.to, header.Name); {
		case !isDir:
			err = u.putFile(header, archive)
		case filepath.IsLocal(header.Name):
			err = u.makeDir(header.Name, header)
		}
		if err != nil {
			return err
		}
	}
	for _, dir := range slices.Backward(u.made) {
		if err := errors.Join(u.root.Chmod(dir.Name, dir.FileInfo().Mode()), u.root.Chtimes(dir.Name, dir.ModTime, dir.ModTime)); err != nil {
			return err
		}
	}
	return nil
}

// makeDir makes one that is missing. With no header it is like its parent.
func (u *unpacker) makeDir(name string, header *tar.Header) error {
	if _, err := u.root.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := u.makeDir(path.Dir(name), nil); err != nil {
		return err
	}
	parent, err := u.root.Stat(path.Dir(name))
	if err != nil {
		return err
	}
	owner := parent.Sys().(*syscall.Stat_t)
	uid, gid := int(owner.Uid), int(owner.Gid)
	if header != nil {
		uid, gid, u.made = header.Uid, header.Gid, append(u.made, header)
	}
	if err := u.root.Mkdir(name, 0o700); err != nil {
		return err
	}
	return errors.Join(u.own(name, uid, gid), u.root.Chmod(name, parent.Mode()|0o700), u.flush(path.Dir(name)))
}

// own does what it may. A mover that is not root runs as the files' user, and can give only its own groups.
func (u *unpacker) own(name string, uid, gid int) error {
	if os.Geteuid() == 0 {
		return u.root.Lchown(name, uid, gid)
	}
	_ = u.root.Lchown(name, -1, gid)
	return nil
}

func (u *unpacker) flush(name string) error {
	f, err := u.root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// putFile gives a file its name only once it is whole.
func (u *unpacker) putFile(header *tar.Header, content io.Reader) error {
	name, dir := header.Name, path.Dir(header.Name)
	switch existing, err := u.root.Lstat(name); {
	case err == nil && existing.IsDir():
		return fmt.Errorf("%q is a directory in the claim; give --to another name for the file", name)
	case err == nil && !u.overwrite:
		u.leave(name)
		return nil
	}
	if err := u.makeDir(dir, nil); err != nil {
		return err
	}
	temporary := path.Join(dir, ".kubestow-restore-"+rand.Text())
	defer func() { _ = u.root.Remove(temporary) }() // It is gone if it was renamed.
	if err := u.write(temporary, header, content); err != nil {
		return err
	}
	switch err := u.place(temporary, name); {
	case errors.Is(err, fs.ErrExist):
		u.leave(name)
		return nil
	case err != nil:
		return err
	}
	u.Files, u.Bytes = u.Files+1, u.Bytes+header.Size
	return u.flush(dir)
}

func (u *unpacker) leave(name string) {
	if u.Left++; u.FirstLeft == "" {
		u.FirstLeft = name
	}
}

// place links, as that fails if the application has made the name meanwhile. Where there are no links, it can only look first.
func (u *unpacker) place(temporary, name string) error {
	if !u.overwrite {
		if err := u.root.Link(temporary, name); err == nil {
			return nil
		} else if _, err := u.root.Lstat(name); err == nil {
			return fs.ErrExist
		}
	}
	return u.root.Rename(temporary, name)
}

func (u *unpacker) write(name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeSymlink {
		if err := u.root.Symlink(header.Linkname, name); err != nil {
			return err
		}
		return u.own(name, header.Uid, header.Gid)
	}
	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(sparseWriter{f}, content); err != nil {
		return errors.Join(err, f.Close())
	}
	return errors.Join(f.Truncate(header.Size), u.own(name, header.Uid, header.Gid), f.Chmod(header.FileInfo().Mode()),
		u.root.Chtimes(name, header.ModTime, header.ModTime), f.Sync(), f.Close())
}

// A sparseWriter leaves a hole for zeros, so that a disk image takes no more room than it did.
type sparseWriter struct{ file *os.File }

func (w sparseWriter) Write(p []byte) (int, error) {
	if bytes.Count(p, []byte{0}) < len(p) {
		return w.file.Write(p)
	}
	_, err := w.file.Seek(int64(len(p)), io.SeekCurrent)
	return len(p), err
}
