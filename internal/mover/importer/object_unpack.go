package importer

import (
	"context"
	"errors"
	"os"
	"runtime/debug"

	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// unpack turns the verified download into the output, and publishes that. It
// starts afresh in each run, from the download that it keeps until the end.
func (im *Importer) unpack(ctx context.Context, marker moverapi.Marker, name string) (moverapi.Marker, error) {
	im.phase.Store(moverapi.PhaseUnpacking)
	im.bytesTotal.Store(marker.Bytes)
	im.bytesDone.Store(0)
	// A decoder needs the room that the download's buffer had.
	debug.FreeOSMemory()
	w := im.work
	if err := removeAll(w.dir, outputName); err != nil {
		return marker, err
	}
	to, result, err := im.unpackDownload(ctx, marker.Bytes, name)
	switch {
	case errors.Is(err, unpack.ErrBadArchive) && im.spec.Checksum == "":
		// It may have been damaged on the way.
		return marker, errors.Join(err, im.restart())
	case err != nil && ctx.Err() == nil:
		return marker, errors.Join(err, removeAll(w.dir, outputName))
	case err != nil:
		return marker, err
	}
	if result.Skipped > 0 {
		im.note("Left out %d devices and FIFOs of the archive", result.Skipped)
	}
	marker.Bytes, marker.Files = result.Bytes, result.Files
	if im.device != nil {
		return im.finishDevice(marker)
	}
	return im.publish(ctx, outputName, to, marker)
}

// unpackDownload leaves flushed output, and says where it belongs.
func (im *Importer) unpackDownload(ctx context.Context, size int64, name string) (to string, result unpack.Result, err error) {
	w := im.work
	file, err := w.dir.Open(downloadName)
	if err != nil {
		return "", result, err
	}
	defer func() { _ = file.Close() }()
	archive, err := unpack.Open(ctx, file, size, name)
	if err != nil {
		return "", result, err
	}
	opts := unpack.Options{Budget: unpack.Unlimited, Scratch: w.dir, Progress: im.bytesDone.Store}
	if im.spec.MaxSize > 0 {
		opts.Budget = im.spec.MaxSize - size
	}
	if im.device != nil {
		if result, err = archive.ToFile(ctx, im.device.file, opts); err != nil {
			// An image that fills the device has overwritten the claim.
			err = errors.Join(err, im.device.restart())
		}
		return "", result, err
	}
	if to = treeDestination(im.spec); !archive.IsTree() {
		if to, err = fileDestination(im.spec, archive.Name()); err != nil {
			return "", result, err
		}
	}
	if err := im.checkVacant(to); err != nil {
		return "", result, err
	}
	if !archive.IsTree() {
		result, err = im.unpackFile(ctx, archive, opts)
		return to, result, err
	}
	if to == wholeDir {
		opts.Reserved = []string{moverapi.StateDir}
	}
	result, err = im.unpackTree(ctx, archive, opts)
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

func (im *Importer) unpackTree(ctx context.Context, archive *unpack.Archive, opts unpack.Options) (unpack.Result, error) {
	out, err := im.work.openTree()
	if err != nil {
		return unpack.Result{}, err
	}
	defer func() { _ = out.Close() }()
	result, err := archive.ToDir(ctx, out, opts)
	if err != nil {
		return result, err
	}
	return result, im.work.flushAll()
}
