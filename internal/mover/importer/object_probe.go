package importer

import (
	"bytes"
	"context"
	"os"
	"path"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
)

// probe is the first response, and what it has told about the object.
type probe struct {
	*source.Stream
	// plain means that the object is published as it is.
	plain bool
}

// probe makes a request that can finish the download by itself, since a link may
// answer only once. Only a run that expects to download nothing asks for less.
func (im *Importer) probe(ctx context.Context) (probe, error) {
	if p := im.probed; p != nil {
		im.probed = nil
		return *p, nil
	}
	saved, head := im.earlierCopy()
	var offset, length int64
	switch {
	case saved != nil && saved.Complete, im.spec.RejectVersion != "", im.spec.Init && im.work.journal.Record.Mismatch != nil:
		length = unpack.HeadBytes
	case saved != nil:
		offset = saved.At.Offset
	}
	var stream *source.Stream
	err := im.source.Retry(ctx, func() (_ bool, err error) {
		if stream, err = im.source.Start(ctx, offset, length); err != nil {
			return false, err
		}
		if stream.At() > 0 {
			if im.isCopyOf(saved, stream.Object) {
				return false, nil
			}
			stream.Close()
			if stream, err = im.source.Whole(ctx); err != nil {
				return false, err
			}
		}
		if im.spec.Unpack {
			if head, err = stream.Peek(unpack.HeadBytes); err != nil {
				stream.Close()
			}
		}
		return false, err
	})
	if err != nil {
		return probe{}, err
	}
	p := probe{Stream: stream, plain: !im.spec.Unpack}
	if !p.plain {
		// The head of a compressed object fails to open, as it is cut short.
		archive, err := unpack.Open(ctx, bytes.NewReader(head), int64(len(head)), path.Base(im.source.Key()))
		p.plain = err == nil && archive.IsPlain()
	}
	return p, nil
}

// earlierCopy returns how far an earlier run has come and its first bytes, or nil if that is too little to tell its format.
func (im *Importer) earlierCopy() (*journal.Object, []byte) {
	if dev := im.device; dev != nil && dev.journal.Record.Object != nil {
		return withHead(dev.journal.Record.Object, dev.file)
	}
	file, err := im.work.dir.Open(downloadName)
	if err != nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	return withHead(im.work.journal.Record.Object, file)
}

func withHead(saved *journal.Object, file *os.File) (*journal.Object, []byte) {
	head := make([]byte, unpack.HeadBytes)
	if _, err := file.ReadAt(head, 0); err != nil || saved == nil || saved.At.Offset < unpack.HeadBytes {
		return nil, nil
	}
	return saved, head
}
