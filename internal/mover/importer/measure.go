package importer

import (
	"context"
	"strings"

	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// measure returns the source's revision, and for MeasureOnly sets its size and sample. It touches no volume.
func (im *Importer) measure(ctx context.Context) (revision string, err error) {
	if err := im.openSource(ctx); err != nil {
		return "", err
	}
	revision, err = im.source.Resolve(ctx, im.spec.Revision)
	if err != nil || !im.spec.MeasureOnly || im.spec.Unpack && !im.source.IsTree() {
		return revision, err
	}
	var sampler moverapi.Sampler
	add := func(e *entry) error {
		sample(&sampler, im.keyOf(e), e.Size)
		return nil
	}
	if im.source.Layers() != nil || im.source.IsTree() {
		err = im.list(ctx, add)
	} else {
		err = im.measureObject(ctx, add)
	}
	if im.source.Layers() == nil {
		im.sample = sampler.Sample()
	}
	return revision, err
}

func sample(sampler *moverapi.Sampler, key string, size int64) {
	if size > 0 && !strings.HasPrefix(key, filelist.WeakKey) {
		sampler.Add(key, size)
	}
}

func (im *Importer) measureObject(ctx context.Context, visit func(*entry) error) error {
	return im.source.Retry(ctx, func() (bool, error) {
		stream, err := im.source.Start(ctx, 0, 1)
		if err != nil {
			return false, err
		}
		stream.Close()
		im.size = max(stream.Size, 0)
		if err := im.checkSize(im.size); err != nil {
			return false, err
		}
		return false, visit(&entry{Size: im.size, Version: stream.Version, Digest: stream.Digest})
	})
}
