package importer

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"unicode/utf8"

	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// checkVacant refuses a destination that contains data, unless that may be replaced.
func (im *Importer) checkVacant(to string) error {
	if to == wholeDir || im.spec.Overwrite && to != lostAndFound {
		return nil
	}
	volume := im.work.volume
	info, err := volume.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	name := filepath.Join(volume.Name(), to)
	if to == lostAndFound {
		return failure.New(moverapi.ReasonTargetNotEmpty, "the source would replace %s: set a path to import into", name)
	}
	if info.IsDir() {
		if found, err := hasData(volume, to); !found {
			return err
		}
	}
	return failure.New(moverapi.ReasonTargetNotEmpty, "%s exists and is not this import's partial copy: remove it, or set overwrite", name)
}

// publish moves flushed output from the work directory to its place. The intent
// is recorded first, so that after a crash the next run knows the names that
// have moved for its own, and moves the rest.
func (im *Importer) publish(ctx context.Context, from, to string, marker moverapi.Marker) (moverapi.Marker, error) {
	w := im.work
	err := im.checkVacant(to)
	if to == wholeDir {
		// An archive of a volume's root has this, and it fails unless it is empty.
		_ = w.dir.Remove(path.Join(from, lostAndFound))
		err = dirs.EachName(w.dir, from, func(name string) error {
			if im.spec.Owner == "" && utf8.ValidString(name) {
				marker.Entry = max(marker.Entry, name)
			}
			return im.checkVacant(name)
		})
	}
	if err == nil {
		err = im.share(ctx, from, to)
	}
	if err != nil {
		return marker, err
	}
	if marker.Path = to; im.spec.Owner != "" && path.Clean(im.spec.Path) != wholeDir {
		marker.Path = path.Clean(im.spec.Path)
	}
	if im.spec.Init {
		marker.Origin = im.spec.Origin()
	}
	if err := w.flushDirs(w.path("")); err != nil {
		return marker, err
	}
	if err := w.journal.Commit(func(r *journal.Record) { r.Publish = &journal.Publish{From: from, To: to, Marker: marker} }); err != nil {
		return marker, err
	}
	return im.completePublishing()
}

// completePublishing may be cut short anywhere, and repeated.
func (im *Importer) completePublishing() (moverapi.Marker, error) {
	im.phase.Store(moverapi.PhasePublishing)
	w, p := im.work, im.work.journal.Record.Publish
	err := im.moveAll(*p)
	if errors.Is(err, fs.ErrNotExist) {
		// Someone has deleted the output. Left as it is, the record would fail every run.
		err = errors.Join(err, w.journal.Commit(func(r *journal.Record) { r.Publish = nil }), w.restart())
	}
	if err == nil {
		err = w.flushDirs(path.Dir(p.To))
	}
	if err != nil {
		return p.Marker, err
	}
	return im.finish(p.Marker)
}

func (im *Importer) moveAll(p journal.Publish) error {
	if dir := string(p.Filling); dir != "" {
		from := p.From
		if p.To == wholeDir {
			from = path.Join(from, dir)
		}
		if err := im.fill(from, dir); err != nil {
			return err
		}
	}
	if p.To == wholeDir {
		return im.spread(p.From, wholeDir)
	}
	g, err := im.grantIn(path.Dir(p.To))
	if err != nil {
		return err
	}
	if err := im.work.makeDirs(path.Dir(p.To), g); err != nil {
		return err
	}
	return im.move(p.From, p.To)
}

// fill moves a directory's entries into one that was empty, which so keeps its
// owner and mode. The record keeps a later run from taking the first of them for
// data that it may replace.
func (im *Importer) fill(from, to string) error {
	w := im.work
	note := func(dir string) error {
		p := *w.journal.Record.Publish
		p.Filling = []byte(dir)
		return w.journal.Commit(func(r *journal.Record) { r.Publish = &p })
	}
	if err := note(to); err != nil {
		return err
	}
	if _, err := w.dir.Lstat(from); !errors.Is(err, fs.ErrNotExist) {
		if err := im.spread(from, to); err != nil {
			return err
		}
		if err := w.dir.Remove(from); err != nil {
			return err
		}
	}
	if err := errors.Join(w.flushDirs(to), w.flushDirs(w.path(path.Dir(from)))); err != nil {
		return err
	}
	return note("")
}

// spread moves each entry of a directory into one of the volume.
func (im *Importer) spread(from, to string) error {
	// A directory that changes while it is read may hide entries.
	for moved := true; moved; {
		moved = false
		err := dirs.EachName(im.work.dir, from, func(name string) error {
			moved = true
			return im.move(path.Join(from, name), path.Join(to, name))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (im *Importer) move(from, to string) error {
	w := im.work
	staged, err := w.dir.Lstat(from)
	old, oldErr := w.volume.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		// An earlier run has moved it, if it is there.
		return oldErr
	} else if err != nil {
		return err
	}
	if oldErr == nil {
		if err := im.checkVacant(to); err != nil {
			return err
		}
		if staged.IsDir() && (owners.InodeOf(old) != owners.InodeOf(staged) || old.Mode() != staged.Mode()) && w.isEmptyDir(to) {
			return im.fill(from, to)
		}
		// Only a file replaces a file in one step. Anything else is set aside,
		// and deleted once the import has finished.
		if old.IsDir() || staged.IsDir() {
			if err := w.dir.MkdirAll(replacedName, dirMode); err != nil {
				return err
			}
			// An empty directory that another user made can be removed, but not moved.
			if w.volume.Remove(to) != nil {
				if err := w.volume.Rename(to, w.path(path.Join(replacedName, rand.Text()))); err != nil {
					return err
				}
			}
		}
	}
	return w.volume.Rename(w.path(from), to)
}
