package importer

import (
	"context"
	"errors"
	"fmt"
	"path"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (im *Importer) importObject(ctx context.Context) (moverapi.Marker, error) {
	if err := im.prepareTarget(!im.spec.Unpack); err != nil {
		return moverapi.Marker{}, err
	}
	var got *download
	err := im.untilStable(func(last bool) (err error) {
		got, err = im.fetchObject(ctx, last)
		return err
	})
	if err != nil {
		return moverapi.Marker{}, err
	}
	marker := moverapi.Marker{
		Path: wholeDir, Bytes: got.digester.offset, Files: 1,
		ContentDigest: got.digester.sum(contentAlgorithm), SourceVersion: im.version, Revision: im.Progress().Revision,
	}
	switch {
	case !got.plain, im.downloadIsVHD(marker.Bytes):
		return im.unpack(ctx, marker, path.Base(im.source.Key()))
	case im.device != nil:
		return im.finishDevice(marker)
	}
	to, err := fileDestination(im.spec, path.Base(im.source.Key()))
	if err != nil {
		return marker, err
	}
	return im.publish(ctx, downloadName, to, marker)
}

// prepareTarget refuses an occupied target as early as its name is known.
func (im *Importer) prepareTarget(plain bool) error {
	if im.device != nil {
		return im.device.claim(im.spec.Overwrite)
	}
	if plain || !pathIsDir(im.spec) {
		to, err := fileDestination(im.spec, path.Base(im.source.Key()))
		if err != nil {
			return err
		}
		if err := im.checkVacant(to); err != nil {
			return err
		}
	}
	return im.work.discardRivals()
}

func (im *Importer) finishDevice(marker moverapi.Marker) (moverapi.Marker, error) {
	im.phase.Store(moverapi.PhasePublishing)
	if err := im.device.finish(marker); err != nil {
		return marker, err
	}
	return im.finish(marker)
}

// fetchObject leaves the whole object verified and flushed. As a last resort it
// reads it in one response, which suits servers whose validators never agree.
func (im *Importer) fetchObject(ctx context.Context, lastResort bool) (*download, error) {
	p, err := im.probe(ctx)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	im.setVersion(p.Object)
	if err := im.checkVersion(); err != nil {
		return nil, err
	}
	if p.plain && im.spec.Unpack {
		if err := im.prepareTarget(true); err != nil {
			return nil, err
		}
	}
	if !im.spec.Unpack {
		im.size = max(p.Size, 0)
	}
	joinable := im.canJoin(p.Object) && !lastResort
	d := &download{im: im, plain: p.plain}
	defer d.close()
	if err := d.checkFits(p.Size); err != nil {
		return nil, err
	}
	im.phase.Store(moverapi.PhaseDownloading)
	resumed, isPage := joinable && d.resume(p.Object), p.IsPage()
	if !resumed && p.At() > 0 {
		// The earlier copy is of no use after all, and neither is what its first bytes have told.
		p.Close()
		if err := im.restart(); err != nil {
			return nil, err
		}
		return im.fetchObject(ctx, lastResort)
	}
	switch {
	case resumed && d.complete:
	case joinable && p.Size >= 0:
		err = d.inPieces(ctx, p.Stream, resumed)
	default:
		err = d.inOneResponse(ctx, p.Stream)
	}
	if err != nil {
		return nil, err
	}
	if err := d.digester.comparePublished(im.source.String()); err != nil {
		return nil, errors.Join(err, im.restart())
	}
	observed, err := im.compareChecksum(d.digester)
	if err != nil && im.spec.Checksum != "" && (im.source.StopMixing() || resumed) {
		// A part may be of another version, so this says nothing about the source.
		if err := im.restart(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: a copy that was joined from parts has the wrong digest", source.ErrChanged)
	} else if err != nil {
		if isPage {
			err = fmt.Errorf("%w; the server sent a web page, so the URL may need a login, or lead to a page about the file", err)
		}
		return nil, im.reject(observed, err)
	}
	return d, nil
}

func (im *Importer) setVersion(object source.Object) {
	if im.version = ""; object.Version != "" {
		im.version = im.fingerprintOf(object)
	}
	im.bytesTotal.Store(max(object.Size, 0))
}

func (im *Importer) fingerprintOf(object source.Object) string {
	return fingerprint(identity(im.spec), object.Version, fmt.Sprint(object.Size))
}

// canJoin reports whether a validator or a checksum would show that parts are not of one version.
func (im *Importer) canJoin(object source.Object) bool {
	return object.Version != "" || im.spec.Checksum != ""
}

// copyName is what the journal calls a copy of object. With a checksum it leaves
// out the version, so that another mirror can complete the copy. Such a copy may
// be mixed, and so no run without a checksum has the same name for it.
func (im *Importer) copyName(object source.Object) string {
	if im.spec.Checksum != "" {
		return fingerprint(identity(im.spec), fmt.Sprint(object.Size))
	}
	return im.fingerprintOf(object)
}

// isCopyOf reports whether saved is all of object, or a start that can be completed.
func (im *Importer) isCopyOf(saved *journal.Object, object source.Object) bool {
	named := saved != nil && (saved.Source == im.copyName(object) || saved.Source == im.fingerprintOf(object))
	return named && im.canJoin(object) && (saved.Complete || saved.At.Offset <= object.Size)
}
