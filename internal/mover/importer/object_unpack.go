package importer

import (
	"context"
	"errors"
	"os"
	"path"
	"runtime/debug"

	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// wrappedDiskName is the disk that was taken out of an archive, in the work directory.
const wrappedDiskName = "wrapped-disk"

// unpack turns the verified download into the output, and publishes that. It
// starts afresh in each run, from the download that it keeps until the end.
func (im *Importer) unpack(ctx context.Context, marker moverapi.Marker, name string) (moverapi.Marker, error) {
	im.phase.Store(moverapi.PhaseUnpacking)
	// A decoder needs the room that the download's buffer had.
	debug.FreeOSMemory()
	if err := im.removeUnpacked(); err != nil {
		return marker, err
	}
	budget := int64(unpack.Unlimited)
	if im.spec.MaxSize > 0 {
		budget = im.spec.MaxSize - marker.Bytes
	}
	to, result, err := im.unpackWorkFile(ctx, downloadName, name, budget)
	switch {
	case errors.Is(err, unpack.ErrBadArchive) && im.spec.Checksum == "":
		// It may have been damaged on the way.
		return marker, errors.Join(err, im.restart())
	case err != nil && ctx.Err() == nil:
		return marker, errors.Join(err, im.removeUnpacked())
	case err != nil:
		return marker, err
	}
	if result.Skipped > 0 {
		im.note("Left out %d devices and FIFOs of the archive", result.Skipped)
	}
	if result.HadReserved {
		im.note("Left out the archive's %s, which is the state of another volume", moverapi.StateDir)
	}
	marker.Bytes, marker.Files = result.Bytes, result.Files
	if im.device != nil {
		return im.finishDevice(marker)
	}
	return im.publish(ctx, outputName, to, marker)
}

func (im *Importer) removeUnpacked() error {
	return errors.Join(removeAll(im.work.dir, outputName), removeAll(im.work.dir, wrappedDiskName))
}

// downloadIsVHD looks at the end of a download whose start was plain. On a device
// it need not: the disk is in place, and the footer lies past its end.
func (im *Importer) downloadIsVHD(size int64) bool {
	if !im.spec.Unpack || im.device != nil {
		return false
	}
	file, err := im.work.dir.Open(downloadName)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return unpack.EndsAsVHD(file, size)
}

// unpackWorkFile leaves flushed output, and says where it belongs. name is what the file was called at its source.
func (im *Importer) unpackWorkFile(ctx context.Context, workName, name string, budget int64) (to string, result unpack.Result, err error) {
	file, size, err := im.work.openFile(workName)
	if err != nil {
		return "", result, err
	}
	defer func() { _ = file.Close() }()
	im.bytesDone.Store(0)
	im.bytesTotal.Store(size)
	archive, err := unpack.Open(ctx, file, size, name)
	if err != nil {
		return "", result, err
	}
	opts := unpack.Options{
		Budget: budget, Scratch: im.work.dir, Progress: im.bytesDone.Store,
		// A restored marker would tell a later import that it has finished.
		Reserved: []string{moverapi.StateDir},
		NeedDisk: im.device != nil,
	}
	switch {
	case archive.IsTree():
		return im.unpackTree(ctx, archive, opts)
	case im.device != nil:
		if result, err = archive.ToFile(ctx, im.device.file, opts); err != nil {
			// An image that fills the device has overwritten the claim.
			err = errors.Join(err, im.device.restart())
		}
		return "", result, err
	}
	if to, err = fileDestination(im.spec, archive.Name()); err != nil {
		return "", result, err
	}
	if err := im.checkVacant(to); err != nil {
		return "", result, err
	}
	result, err = im.unpackFile(ctx, archive, opts)
	return to, result, err
}

func (im *Importer) unpackFile(ctx context.Context, archive *unpack.Archive, opts unpack.Options) (unpack.Result, error) {
	out, err := im.work.dir.OpenFile(outputName, os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return unpack.Result{}, err
	}
	result, err := archive.ToFile(ctx, out, opts)
	if err == nil {
		err = out.Sync()
	}
	return result, errors.Join(err, out.Close())
}

// unpackTree extracts an archive, and goes on with its disk if it only wraps one.
func (im *Importer) unpackTree(ctx context.Context, archive *unpack.Archive, opts unpack.Options) (to string, result unpack.Result, err error) {
	w := im.work
	out, err := w.openTree()
	if err != nil {
		return "", result, err
	}
	result, err = archive.ToDir(ctx, out, opts)
	if err := errors.Join(err, out.Close()); err != nil {
		return "", result, err
	}
	if result.Disk == "" {
		return treeDestination(im.spec), result, w.flushAll()
	}
	im.note("Taking only the disk %.200q from the archive", result.Disk)
	if err := w.dir.Rename(path.Join(outputName, result.Disk), wrappedDiskName); err != nil {
		return "", result, err
	}
	if err := removeAll(w.dir, outputName); err != nil {
		return "", result, err
	}
	return im.unpackWorkFile(ctx, wrappedDiskName, path.Base(result.Disk), opts.Budget-result.Bytes)
}
