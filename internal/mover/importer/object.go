package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// probe is what the first request has told about the object.
type probe struct {
	source.Object
	ranged bool
	// plain means that the object is published as it is.
	plain bool
	head  []byte
	// rest is the remainder of the response, if that is the whole object.
	rest *source.Body
}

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
	case !got.plain:
		return im.unpack(ctx, marker)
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
	defer p.close()
	im.setVersion(p.Object)
	if err := im.checkVersion(); err != nil {
		return nil, err
	}
	if p.plain && im.spec.Unpack {
		if err := im.prepareTarget(true); err != nil {
			return nil, err
		}
	}
	// Parts can be joined only if a validator or a checksum shows that they are of one version.
	joinable := (p.Version != "" || im.spec.Checksum != "") && !lastResort
	d := &download{im: im, plain: p.plain}
	defer d.close()
	if err := d.checkFits(p.Size); err != nil {
		return nil, err
	}
	im.phase.Store(moverapi.PhaseDownloading)
	resumed := joinable && d.resume(p)
	switch {
	case resumed && d.complete:
	case joinable && p.ranged:
		err = d.byRanges(ctx, p.Object, resumed)
	default:
		err = d.inOneResponse(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	if err := d.digester.comparePublished(im.source.String()); err != nil {
		return nil, errors.Join(err, im.restart())
	}
	observed, err := im.compareChecksum(d.digester)
	if err != nil && resumed && im.spec.Checksum != "" {
		// The earlier part may be of another version, so this says nothing about the source.
		if err := im.restart(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: the resumed copy has the wrong digest", source.ErrChanged)
	} else if err != nil {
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

func (im *Importer) probe(ctx context.Context) (*probe, error) {
	var p *probe
	err := im.source.Retry(ctx, func() (bool, error) {
		body, err := im.source.Probe(ctx, unpack.HeadBytes)
		if err != nil {
			return false, err
		}
		p = &probe{Object: body.Object, ranged: body.Ranged, rest: body}
		// Only unpacking needs the bytes, but reading them frees the connection for the next request.
		if p.head, err = io.ReadAll(io.LimitReader(body, unpack.HeadBytes)); err != nil || p.ranged {
			p.close()
		}
		if !im.spec.Unpack {
			err = nil
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	if p.plain = !im.spec.Unpack; !p.plain {
		// The head of a compressed object fails to open, as it is cut short.
		archive, err := unpack.Open(ctx, bytes.NewReader(p.head), int64(len(p.head)), "")
		p.plain = err == nil && archive.IsPlain()
	}
	return p, nil
}

func (p *probe) close() {
	if p.rest != nil {
		p.rest.Close()
		p.rest = nil
	}
}
