package importer

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	fileMode = 0o644
	dirMode  = 0o755

	workPrefix = "work-"

	// Names in a work directory.
	journalName  = "journal"
	downloadName = "download"
	outputName   = "output"
	replacedName = "replaced"
)

// workspace is a volume, and one owner's work directory on it. Every access
// goes through an os.Root, so no symlink leads out of the volume.
type workspace struct {
	volume *os.Root
	// key names the owner's files, and marker is the path of its marker.
	key, marker string
	locks       []*os.File
	// common opens what all movers share to every identity that may write the volume.
	common grant

	// These are set by begin.
	dir         *os.Root
	journal     *journal.Journal
	journalFile *os.File
}

func openWorkspace(dir, owner string) (*workspace, error) {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return nil, err
	}
	volume, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	info, err := volume.Stat(wholeDir)
	if err != nil {
		return nil, errors.Join(err, volume.Close())
	}
	return &workspace{volume: volume, key: moverapi.OwnerKey(owner), marker: moverapi.MarkerPath(owner), common: grant{write: writersOf(info)}}, nil
}

// path is that of a name in the work directory, relative to the volume.
func (w *workspace) path(name string) string {
	return path.Join(moverapi.StateDir, workPrefix+w.key, name)
}

// begin opens the work directory of an import that is not finished.
func (w *workspace) begin(target string) error {
	// A marker that was not honoured must not vouch for a half-published result.
	if err := w.volume.Remove(w.marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.volume.MkdirAll(w.path(""), dirMode); err != nil {
		return err
	}
	var err error
	if w.dir, err = w.volume.OpenRoot(w.path("")); err != nil {
		return err
	}
	if w.journalFile, err = w.dir.OpenFile(journalName, os.O_RDWR|os.O_CREATE, fileMode); err != nil {
		return err
	}
	if w.journal, err = journal.Read(w.journalFile, 0); err != nil {
		return err
	}
	if w.journal.Record.Target != target {
		if err := w.journal.Commit(func(r *journal.Record) { r.Owner, r.Target = w.key, target }); err != nil {
			return err
		}
	}
	return w.flushDirs(w.path(""))
}

// restart withdraws every claim to downloaded data, and then deletes that data.
func (w *workspace) restart() error {
	if r := w.journal.Record; r.Object != nil || r.Prefix != nil {
		if err := w.journal.Commit(func(r *journal.Record) { r.Object, r.Prefix = nil, nil }); err != nil {
			return err
		}
	}
	entries, err := fs.ReadDir(w.dir.FS(), ".")
	for _, e := range entries {
		if e.Name() != journalName {
			err = errors.Join(err, removeAll(w.dir, e.Name()))
		}
	}
	return err
}

// discard deletes the work directory.
func (w *workspace) discard() error {
	// NFS would keep an open file under another name, and its directory with it.
	w.closeWork()
	return removeAll(w.volume, w.path(""))
}

// discardRivals frees the room that other owners' abandoned copies of the same target take.
func (w *workspace) discardRivals() error {
	entries, err := fs.ReadDir(w.volume.FS(), moverapi.StateDir)
	for _, e := range entries {
		key, isWork := strings.CutPrefix(e.Name(), workPrefix)
		if !isWork || key == w.key {
			continue
		}
		dir := path.Join(moverapi.StateDir, e.Name())
		if !w.isRival(dir) {
			continue
		}
		if lock, lockErr := w.tryLock(key, unix.LOCK_EX); lockErr == nil {
			// One that another user made stays, which only costs room.
			if removeErr := removeAll(w.volume, dir); !errors.Is(removeErr, fs.ErrPermission) {
				err = errors.Join(err, removeErr)
			}
			err = errors.Join(err, lock.Close())
		}
	}
	return err
}

func (w *workspace) isRival(dir string) bool {
	file, err := w.volume.OpenFile(path.Join(dir, journalName), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	j, err := journal.Read(file, 0)
	// One that has begun to publish needs its work directory to end.
	return err == nil && j.Record.Target == w.journal.Record.Target && j.Record.Publish == nil
}

// flushDirs makes the names in dir durable, and those in its parents.
func (w *workspace) flushDirs(dir string) error {
	for ; ; dir = path.Dir(dir) {
		f, err := w.volume.Open(dir)
		if err != nil {
			return err
		}
		err = f.Sync()
		_ = f.Close()
		// Some network filesystems cannot, and have no need to.
		if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		if dir == "." {
			return nil
		}
	}
}

func (w *workspace) flushAll() error { return flush.Filesystem(w.journalFile) }

func (w *workspace) closeWork() {
	if w.journalFile != nil {
		_ = w.journalFile.Close()
	}
	if w.dir != nil {
		_ = w.dir.Close()
	}
}

func (w *workspace) close() {
	w.closeWork()
	w.unlock()
	_ = w.volume.Close()
}

// removeAll also gets through read-only directories, which replaced data may have.
func removeAll(root *os.Root, name string) error {
	if err := root.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = fs.WalkDir(root.FS(), name, func(p string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = root.Chmod(p, 0o700)
		}
		return nil
	})
	return root.RemoveAll(name)
}

// hasData reports whether a directory contains anything that a user put there.
func hasData(root *os.Root, dir string) (bool, error) {
	err := dirs.EachName(root, dir, func(name string) error {
		if dir == wholeDir && (name == moverapi.StateDir || name == lostAndFound) {
			return nil
		}
		return fs.SkipAll
	})
	if errors.Is(err, fs.SkipAll) {
		return true, nil
	}
	return false, err
}

// openTree opens the directory in which a tree is put together.
func (w *workspace) openTree() (*os.Root, error) {
	if err := w.dir.MkdirAll(outputName, dirMode); err != nil {
		return nil, err
	}
	return w.dir.OpenRoot(outputName)
}
