package copies

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// Movers run as any user, so staging is open to all. The directories above
	// it keep out everyone who has not been given a mount of it.
	privateMode = 0o700
	stagingMode = 0o777

	maxRecordBytes = 4 << 10
)

// damage is a fault in a copy that no retry mends.
type damage struct{ error }

func damaged(format string, args ...any) error { return damage{fmt.Errorf(format, args...)} }

// record is the file datasetdir.Record. The layout's version is its version.
type record struct {
	Source string `json:"source"`
	Digest string `json:"digest"`
	Bytes  int64  `json:"bytes"`
	Files  int64  `json:"files"`
}

// found is what the disk contains of one Dataset.
type found struct {
	v1alpha1.NodeCopy
	// staged means that there is a staging directory, and filled that a mover has finished with it.
	staged, filled bool
}

// store is the pool's directory. It is opened anew for each step, as the disk
// may have been wiped or replaced since the last.
type store string

// openDir opens a directory below parent, and refuses a symlink at every step.
func openDir(parent *os.Root, name string, create bool) (*os.Root, error) {
	first, rest, nested := strings.Cut(name, "/")
	if create {
		if err := parent.Mkdir(first, privateMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	seen, err := parent.Lstat(first)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, damaged("%q is not a directory", first)
	}
	dir, err := parent.OpenRoot(first)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(fmt.Errorf("%q was replaced while it was opened", first), err, dir.Close())
	}
	if !nested {
		return dir, nil
	}
	defer func() { _ = dir.Close() }()
	return openDir(dir, rest, create)
}

// within runs step in a directory of the pool.
func (s store) within(name string, create bool, step func(*os.Root) error) error {
	pool, err := os.OpenRoot(string(s))
	if err != nil {
		// Not wrapped: a missing pool must not pass for a missing copy.
		return errors.New(err.Error())
	}
	defer func() { _ = pool.Close() }()
	dir, err := openDir(pool, name, create)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return step(dir)
}

// scan returns every copy by UID, or an error if it cannot tell which there are.
func (s store) scan() (map[string]found, error) {
	all := map[string]found{}
	err := s.within(datasetdir.Root, false, func(root *os.Root) error {
		return dirs.Each(root, ".", func(entry fs.DirEntry) error {
			uid, removing := strings.CutSuffix(entry.Name(), datasetdir.RemovingSuffix)
			if !datasetdir.IsUID(uid) || all[uid].State == v1alpha1.NodeCopyRemoving {
				return nil
			}
			f, err := found{NodeCopy: v1alpha1.NodeCopy{State: v1alpha1.NodeCopyRemoving}}, error(nil)
			if !removing {
				f, err = inspect(root, uid)
			}
			if _, ok := errors.AsType[damage](err); ok {
				f.State, f.Problem = v1alpha1.NodeCopyDamaged, err.Error()
			} else if err != nil {
				// Not wrapped: a copy that was just renamed must not pass for an empty pool.
				return errors.New(err.Error())
			}
			f.UID = uid
			all[uid] = f
			return nil
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return all, err
}

func inspect(root *os.Root, uid string) (f found, err error) {
	dir, err := openDir(root, uid, false)
	if err != nil {
		return f, err
	}
	defer func() { _ = dir.Close() }()
	// Staging first: publishing moves the content from there to data.
	if staging, err := openDir(dir, datasetdir.Staging, false); err == nil {
		_, markerErr := staging.Lstat(moverapi.MarkerPath(datasetdir.Owner(uid)))
		f.staged, f.filled = true, markerErr == nil
		_ = staging.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	data, err := openDir(dir, datasetdir.Data, false)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := dir.Lstat(datasetdir.Record); err == nil && !f.staged {
			return f, damaged("its directory has been deleted")
		}
		f.State = v1alpha1.NodeCopyPartial
		return f, nil
	} else if err != nil {
		return f, err
	}
	defer func() { _ = data.Close() }()
	r, err := readRecord(dir)
	if err != nil {
		return f, err
	}
	switch err := dirs.Each(data, ".", func(fs.DirEntry) error { return fs.SkipAll }); {
	case err == nil && r.Files > 0:
		return f, damaged("its files have been deleted")
	case err != nil && !errors.Is(err, fs.SkipAll):
		return f, err
	}
	f.State, f.Source, f.Digest, f.Bytes = v1alpha1.NodeCopyPublished, r.Source, r.Digest, r.Bytes
	return f, nil
}

func readRecord(dir *os.Root) (r record, err error) {
	info, err := dir.Lstat(datasetdir.Record)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() > maxRecordBytes) {
		return r, damaged("%s is missing or is not ours", datasetdir.Record)
	}
	text, err := dir.ReadFile(datasetdir.Record)
	if err != nil {
		return r, err
	}
	if json.Unmarshal(text, &r) != nil || !datasetdir.IsSource(r.Source) || r.Digest == "" || r.Bytes < 0 {
		return r, damaged("%s is corrupt", datasetdir.Record)
	}
	return r, nil
}

// stage makes the directory that a mover's volume needs.
func (s store) stage(uid string) error {
	return s.within(datasetdir.Dir(uid), true, func(dir *os.Root) error {
		// Under another name until it has its mode: a waiting pod mounts it at once.
		const draft = datasetdir.Staging + ".new"
		if err := dir.Mkdir(draft, privateMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := dir.Chmod(draft, stagingMode); err != nil {
			return err
		}
		return dir.Rename(draft, datasetdir.Staging)
	})
}

// unstage deletes what a published copy's mover left.
func (s store) unstage(uid string) error {
	return s.within(datasetdir.Dir(uid), false, func(dir *os.Root) error { return dir.RemoveAll(datasetdir.Staging) })
}

// condemn takes a copy out of every volume's path in one step, so that a crash
// cannot leave half of one that looks whole.
func (s store) condemn(uid string) error {
	return s.within(datasetdir.Root, false, func(root *os.Root) error {
		if err := root.Rename(uid, uid+datasetdir.RemovingSuffix); err != nil {
			return err
		}
		return flush(root, ".")
	})
}

// purge deletes a condemned copy.
func (s store) purge(uid string) error {
	return s.within(datasetdir.Root, false, func(root *os.Root) error { return root.RemoveAll(uid + datasetdir.RemovingSuffix) })
}

func flush(dir *os.Root, name string) error {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func stagedPath(source string) string { return path.Join(datasetdir.Staging, source) }
