package copies

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// Movers run as any user, so staging is open to all. The directory of all
	// copies keeps out everyone who has not been given a mount below it.
	privateMode fs.FileMode = 0o700
	stagingMode fs.FileMode = 0o777
	fileMode    fs.FileMode = 0o644
	dirMode     fs.FileMode = 0o755

	// workDir, in a copy's directory, is where the agent puts the copy together. No mover can enter it.
	workDir = "work"
	// sealedDir is the staging directory, once it has been taken from the movers.
	sealedDir = workDir + "/" + datasetdir.Staging
	// draftSuffix marks what is about to be renamed into place.
	draftSuffix = ".new"
)

// damage is a fault in a copy that no retry mends.
type damage struct{ error }

func (d damage) Unwrap() error { return d.error }

func damaged(format string, args ...any) error { return damage{fmt.Errorf(format, args...)} }

func isDamage(err error) bool {
	_, ok := errors.AsType[damage](err)
	return ok || errors.Is(err, filetree.ErrNotDir) || errors.Is(err, filetree.ErrNotFile) || errors.Is(err, filetree.ErrTooDeep) ||
		errors.Is(err, filelist.ErrSpecial)
}

// found is what the disk contains of one Dataset.
type found struct {
	v1alpha1.NodeCopy
	// record is zero unless the copy has been published.
	record record
	// staged means that there is a staging directory, and filled that a mover has finished with it.
	staged, filled bool
	// sealed means that it has been taken from the movers, and untidy that there is anything beside the copy.
	sealed, untidy bool
}

// store is the pool's directory. It is opened anew for each step, as the disk
// may have been wiped or replaced since the last.
type store struct {
	pool string
	// records is held while a record or a state of the checks is changed.
	records sync.Mutex
	// sharing is held by a publication that looks into other copies, so that of two at once the second finds the first.
	sharing sync.Mutex
	// unrecorded has, by UID, the damage that a full or failing disk would not record.
	unrecorded sync.Map
}

// copyDir is the open directory of one copy.
type copyDir struct {
	*os.Root
	uid string
	// all contains the directories of all copies. A link between two is made through it.
	all *os.Root
}

// makeDir opens a directory below parent, makes what is missing of it, and refuses a symlink at every step.
func makeDir(parent *os.Root, name string, mode fs.FileMode) (*os.Root, error) {
	first, rest, nested := strings.Cut(name, "/")
	err := parent.Mkdir(first, mode)
	if err == nil {
		err = parent.Chmod(first, mode)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := filetree.OpenDir(parent, first)
	if err != nil || !nested {
		return dir, err
	}
	defer func() { _ = dir.Close() }()
	return makeDir(dir, rest, mode)
}

func ensureDir(parent *os.Root, name string, mode fs.FileMode) error {
	dir, err := makeDir(parent, name, mode)
	if err != nil {
		return err
	}
	return dir.Close()
}

// inPool runs step in the pool's own directory.
func (s *store) inPool(step func(*os.Root) error) error {
	pool, err := os.OpenRoot(s.pool)
	if err != nil {
		// Not wrapped: a missing pool must not pass for a missing copy.
		return errors.New(err.Error())
	}
	defer func() { _ = pool.Close() }()
	return step(pool)
}

// inAll runs step in the directory of all copies.
func (s *store) inAll(step func(*os.Root) error) error {
	return s.inPool(func(pool *os.Root) error { return inDir(pool, datasetdir.Root, step) })
}

// inCopy runs step in the directory of a copy.
func (s *store) inCopy(uid string, step func(copyDir) error) error {
	return s.inAll(func(all *os.Root) error {
		return inDir(all, uid, func(dir *os.Root) error { return step(copyDir{dir, uid, all}) })
	})
}

func inDir(parent *os.Root, name string, step func(*os.Root) error) error {
	dir, err := filetree.OpenDir(parent, name)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return step(dir)
}

// scan returns every copy by UID, or an error if it cannot tell which there are.
func (s *store) scan() (map[string]found, error) {
	all := map[string]found{}
	err := s.inAll(func(root *os.Root) error {
		return dirs.Each(root, ".", func(entry fs.DirEntry) error {
			uid, removing := strings.CutSuffix(entry.Name(), datasetdir.RemovingSuffix)
			if !datasetdir.IsUID(uid) || all[uid].State == v1alpha1.NodeCopyRemoving {
				return nil
			}
			f, err := found{NodeCopy: v1alpha1.NodeCopy{UID: uid, State: v1alpha1.NodeCopyRemoving}}, error(nil)
			if !removing {
				err = inDir(root, uid, f.inspect)
			}
			if isDamage(err) {
				f.State, f.Problem = v1alpha1.NodeCopyDamaged, err.Error()
			} else if err != nil {
				// Not wrapped: a copy that was just renamed must not pass for an empty pool.
				return errors.New(err.Error())
			}
			if text, ok := s.unrecorded.Load(uid); ok && f.State == v1alpha1.NodeCopyPublished {
				f.Damage = text.(string)
			}
			all[uid] = f
			return nil
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return all, err
}

// inspect looks at the directories in the order in which a publication moves the content through them.
func (f *found) inspect(dir *os.Root) (err error) {
	exists := func(name string) bool {
		_, statErr := dir.Lstat(name)
		if !errors.Is(statErr, fs.ErrNotExist) {
			err = errors.Join(err, statErr)
		}
		return statErr == nil
	}
	if f.staged = exists(datasetdir.Staging); f.staged {
		// A failure here may be a tenant's doing, so it is no error of the scan.
		_, markerErr := dir.Lstat(path.Join(datasetdir.Staging, moverapi.MarkerPath(datasetdir.Owner(f.UID))))
		f.filled = markerErr == nil
	}
	f.sealed = exists(sealedDir)
	f.untidy = f.staged || exists(workDir) || exists(datasetdir.Base)
	recorded := exists(datasetdir.Record)
	if err != nil {
		return err
	}
	err = inDir(dir, datasetdir.Data, func(*os.Root) (err error) {
		f.record, err = readRecord(dir)
		return err
	})
	switch r := f.record; {
	case errors.Is(err, fs.ErrNotExist) && recorded && !f.staged && !f.sealed:
		return damaged("its directory has been deleted")
	case errors.Is(err, fs.ErrNotExist):
		f.State = v1alpha1.NodeCopyPartial
	case err != nil:
		return err
	default:
		f.State, f.Source, f.Digest, f.Bytes, f.Damage = v1alpha1.NodeCopyPublished, r.Source, r.Digest, r.Bytes, r.Damage
		if r.List != "" {
			f.Tree, f.List, f.Verified = r.Tree, r.List, r.Verified
		}
	}
	return nil
}

// condemn takes a copy out of every volume's path in one step, so that a crash
// cannot leave half of one that looks whole.
func (s *store) condemn(uid string) error {
	return s.inAll(func(all *os.Root) error {
		if err := all.Rename(uid, uid+datasetdir.RemovingSuffix); err != nil {
			return err
		}
		s.unrecorded.Delete(uid)
		return flush(all, ".")
	})
}

// purge deletes a condemned copy. The files that it shares stay with the other copies.
func (s *store) purge(uid string) error {
	return s.inAll(func(all *os.Root) error { return all.RemoveAll(uid + datasetdir.RemovingSuffix) })
}

func flush(dir *os.Root, name string) error {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// relink makes name another link to the file at from, in one step. Both are relative to c.all.
func (c copyDir) relink(from, name string) error {
	draft := path.Join(c.uid, workDir, "link"+draftSuffix)
	if err := c.all.RemoveAll(draft); err != nil {
		return err
	}
	if err := c.all.Link(from, draft); err != nil {
		return err
	}
	return c.all.Rename(draft, name)
}
