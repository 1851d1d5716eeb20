package importer

import (
	"context"
	"errors"
	"path"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// importDisk makes an image's one file the download, as if it had been fetched
// as an object, and frees the layers' room for its conversion.
func (im *Importer) importDisk(ctx context.Context, content assembled) (moverapi.Marker, error) {
	w, d := im.work, newDigester(im.spec.Checksum, source.Object{})
	if err := w.dir.Rename(path.Join(content.dir, content.last), downloadName); err != nil {
		return moverapi.Marker{}, err
	}
	if err := errors.Join(im.digestFile(ctx, d, downloadName, make([]byte, 256<<10)), w.flushAll()); err != nil {
		return moverapi.Marker{}, err
	}
	disk := &journal.Object{Source: im.diskIdentity(), At: d.position(), Complete: true, Name: path.Base(content.last), Version: im.version}
	if err := w.journal.Commit(func(r *journal.Record) { r.Object, r.Prefix = disk, nil }); err != nil {
		return moverapi.Marker{}, err
	}
	return im.publishDisk(ctx, disk.Name, d)
}

func (im *Importer) diskIdentity() string {
	return fingerprint(identity(im.spec), im.Progress().Revision, fingerprint(im.spec.Include...), fingerprint(im.spec.Exclude...))
}

// savedDisk returns nil unless an earlier run has got as far as publishDisk.
func (im *Importer) savedDisk() (*journal.Object, *digester) {
	saved := im.work.journal.Record.Object
	if saved == nil || saved.Source != im.diskIdentity() {
		return nil, nil
	}
	d, ok := resumeDigester(im.spec.Checksum, source.Object{}, saved.At)
	if info, err := im.work.dir.Stat(downloadName); !ok || err != nil || info.Size() != d.offset {
		return nil, nil
	}
	im.version = saved.Version
	return saved, d
}

func (im *Importer) publishDisk(ctx context.Context, name string, d *digester) (moverapi.Marker, error) {
	w := im.work
	marker := moverapi.Marker{
		Path: wholeDir, Bytes: d.offset, Files: 1, ContentDigest: d.sum(contentAlgorithm), SourceVersion: im.version, Revision: im.Progress().Revision,
	}
	if observed, err := im.compareChecksum(d); err != nil {
		return marker, im.reject(observed, err)
	}
	if err := errors.Join(removeAll(w.dir, outputName), removeAll(w.dir, mergedName)); err != nil {
		return marker, err
	}
	file, size, err := w.openFile(downloadName)
	if err != nil {
		return marker, err
	}
	defer func() { _ = file.Close() }()
	if im.spec.Unpack {
		if archive, err := unpack.Open(ctx, file, size, name); err != nil || !archive.IsPlain() {
			return im.unpack(ctx, marker, name)
		}
	}
	if im.device != nil {
		if _, err := unpack.Verbatim(file, size).ToFile(ctx, im.device.file, unpack.Options{Budget: unpack.Unlimited}); err != nil {
			// A disk that fills the device has overwritten the claim.
			return marker, errors.Join(err, im.device.restart())
		}
		return im.finishDevice(marker)
	}
	to, err := fileDestination(im.spec, name)
	if err != nil {
		return marker, err
	}
	return im.publish(ctx, downloadName, to, marker)
}
