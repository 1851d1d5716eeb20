package importer

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// honoursMarker is false for a person who asks for the same thing again, with --overwrite.
func (im *Importer) honoursMarker() bool { return im.spec.Owner != "" || !im.spec.Overwrite }

// finished reports whether there is nothing to do. For a named owner the marker
// alone decides, as the data is the application's from then on.
func (im *Importer) finished() (moverapi.Marker, bool, error) {
	if !im.honoursMarker() {
		return moverapi.Marker{}, false, nil
	}
	w := im.work
	marker, err := moverapi.ReadMarker(w.volume, im.owner)
	_, isSystem := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return marker, false, nil
	case isSystem:
		return marker, false, err
	case err != nil:
		return marker, false, failure.New(moverapi.ReasonTargetNotEmpty, "%w; the import may have finished, so delete that to run it again", err)
	case im.spec.Owner == "" && (im.spec.Device != "" || !w.stillThere(marker)):
		return marker, false, nil
	}
	// A run that died just after the marker left its scratch. That is no reason to fail.
	if _, err := w.volume.Lstat(w.path("")); err == nil {
		if len(w.locks) > 0 {
			_ = w.discard()
		} else if lock, err := w.tryLock(w.key, unix.LOCK_EX); err == nil {
			_ = w.discard()
			_ = lock.Close()
		}
	}
	return marker, true, nil
}

// stillThere is a quick look, not a verification, at what a marker names.
func (w *workspace) stillThere(marker moverapi.Marker) bool {
	if marker.Entry != "" {
		_, err := w.volume.Lstat(marker.Entry)
		return err == nil
	}
	info, err := w.volume.Stat(marker.Path)
	if err != nil {
		return false
	}
	if info.IsDir() {
		found, _ := hasData(w.volume, marker.Path)
		return found
	}
	written, err := w.volume.Stat(w.marker)
	return err == nil && info.Size() == marker.Bytes && !info.ModTime().After(written.ModTime())
}

// finish writes the marker, and deletes the work directory.
func (im *Importer) finish(marker moverapi.Marker) (moverapi.Marker, error) {
	w := im.work
	marker.Version, marker.Owner = moverapi.MarkerVersion, im.owner
	text, err := json.Marshal(marker)
	if err != nil {
		return marker, err
	}
	f, err := w.dir.OpenFile("marker", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return marker, err
	}
	_, err = f.Write(append(text, '\n'))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return marker, err
	}
	if err := w.volume.Rename(w.path("marker"), w.marker); err != nil {
		return marker, err
	}
	if err := w.flushDirs(moverapi.StateDir); err != nil {
		return marker, err
	}
	if err := w.discard(); err != nil {
		im.note("Could not delete the scratch directory: %v", err)
	}
	return marker, nil
}
