package importer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// objectConnections includes the first response, which only stands by while the others work.
const objectConnections = 10

// download writes one object to the work directory, or straight to the device
// if it needs no unpacking.
type download struct {
	im    *Importer
	plain bool

	digester *digester
	complete bool
	// source is the fingerprint that the journal keeps.
	source string
	out    *output
	writer io.WriterAt
}

// device is nil if the download goes to a file.
func (d *download) device() *device {
	if d.plain {
		return d.im.device
	}
	return nil
}

func (d *download) journal() *journal.Journal {
	if dev := d.device(); dev != nil {
		return dev.journal
	}
	return d.im.work.journal
}

func (d *download) checkFits(size int64) error {
	if dev := d.device(); dev != nil && size > dev.size {
		return failure.New(moverapi.ReasonTooLarge, "%s needs at least %d bytes, and %s has %d", d.im.source, size, dev.file.Name(), dev.size)
	}
	return d.im.checkSize(size)
}

// resume takes up an earlier run's copy of this very object, if there is one that can be completed.
func (d *download) resume(object source.Object) bool {
	saved := d.journal().Record.Object
	if !d.im.isCopyOf(saved, object) {
		return false
	}
	if d.device() == nil {
		if info, err := d.im.work.dir.Stat(downloadName); err != nil || info.Size() < saved.At.Offset {
			return false
		}
	}
	var ok bool
	if d.digester, ok = resumeDigester(d.im.spec.Checksum, object, saved.At); ok {
		d.complete = saved.Complete
		d.im.bytesDone.Store(saved.At.Offset)
		d.im.note("Resuming after %d bytes", saved.At.Offset)
	}
	return ok
}

// open prepares to write object, after the digester's offset if resumed.
func (d *download) open(object source.Object, resumed bool) error {
	d.close()
	d.source = d.im.copyName(object)
	if !resumed {
		d.digester = newDigester(d.im.spec.Checksum, object)
		d.im.bytesDone.Store(0)
		if err := d.im.restart(); err != nil {
			return err
		}
	}
	if dev := d.device(); dev != nil {
		var err error
		d.out, err = newOutput(dev.file, d.digester.offset)
		d.writer = dev.spare(d.out)
		return err
	}
	file, err := d.im.work.dir.OpenFile(downloadName, os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	if d.out, err = newOutput(file, d.digester.offset); err != nil {
		d.out = nil
		return errors.Join(err, file.Close())
	}
	d.writer = d.out
	// With its full length, the file shows that it reaches a saved offset even if that follows a hole.
	return d.out.Finish(max(object.Size, 0))
}

func (d *download) close() {
	if d.out != nil && d.device() == nil {
		// All that counts has been flushed.
		_ = d.out.file.Close()
	}
	d.out = nil
}

func (d *download) write(data []byte) error { return d.digester.append(d.writer, data) }

func (d *download) checkpoint() func() error {
	saved := &journal.Object{Source: d.source, At: d.digester.position(), Complete: d.complete}
	return func() error {
		if err := flush.Data(d.out.file); err != nil {
			return err
		}
		if d.plain {
			flush.DropCache(d.out.file, saved.At.Offset)
		}
		var head string
		if dev := d.device(); dev != nil {
			if saved.At.Offset > dev.journalAt() {
				// That part is only in memory.
				return nil
			}
			var err error
			if head, err = dev.head(saved.At.Offset); err != nil {
				return err
			}
		}
		return d.journal().Advance(func(r *journal.Record) { r.Object, r.Head = saved, head })
	}
}

func (d *download) finish() error {
	if err := d.out.Finish(d.digester.offset); err != nil {
		return err
	}
	d.complete = true
	return d.checkpoint()()
}

func (d *download) inPieces(ctx context.Context, first *source.Stream, resumed bool) error {
	object := first.Object
	if err := d.open(object, resumed); err != nil {
		return err
	}
	p := &pipeline.Pipeline{
		Source: d.im.source, First: first, Connections: cmp.Or(d.im.spec.Connections, objectConnections),
		Received: &d.im.bytesDone, Checkpoint: d.checkpoint,
	}
	start := d.digester.offset
	step := pipeline.PieceSize(object.Size-start, p.Connections)
	err := p.Run(ctx, object.Size-start, func(yield func(*pipeline.Piece, error) bool) {
		for offset := start; offset < object.Size; offset += step {
			if !yield(&pipeline.Piece{Object: object, Offset: offset, Length: min(step, object.Size-offset), Stream: d.write}, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return d.finish()
}

// inOneResponse starts from zero after every break. A response with neither a
// length nor chunking cannot be told from one that was cut short, except by a checksum.
func (d *download) inOneResponse(ctx context.Context, first *source.Stream) error {
	var furthest int64
	return d.im.source.Retry(ctx, func() (bool, error) {
		body := first
		if first.At() != 0 || !first.IsWhole() {
			first.Close()
			var err error
			if body, err = d.im.source.Whole(ctx); err != nil {
				return false, err
			}
		}
		defer body.Close()
		d.im.setVersion(body.Object)
		if err := d.checkFits(body.Size); err != nil {
			return false, err
		}
		if err := d.open(body.Object, false); err != nil {
			return false, err
		}
		err := d.copy(body)
		progressed := d.digester.offset > furthest
		furthest = max(furthest, d.digester.offset)
		return progressed, err
	})
}

func (d *download) copy(body io.Reader) error {
	buf := make([]byte, 1<<20)
	for {
		n, readErr := body.Read(buf)
		if err := d.checkFits(d.digester.offset + int64(n)); err != nil {
			d.close()
			return errors.Join(err, d.im.restart())
		}
		if err := d.write(buf[:n]); err != nil {
			return err
		}
		d.im.bytesDone.Add(int64(n))
		// A failure that wraps io.EOF, as a dropped connection's may, is not the end.
		if readErr == io.EOF { //nolint:errorlint
			return d.finish()
		} else if readErr != nil {
			return readErr
		}
	}
}

// output writes a file or device from front to back, leaving holes for zeros.
type output struct {
	*sparse.Writer
	file *os.File
}

// newOutput goes on at offset. In a file, whatever lies past that is dropped: it was never known to be flushed.
func newOutput(file *os.File, offset int64) (*output, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// Not if there is nothing to drop: ext4 writes a file out on close once it was truncated to zero.
	if info.Mode().IsRegular() && info.Size() != offset {
		if err := file.Truncate(offset); err != nil {
			return nil, err
		}
	}
	w, err := sparse.NewWriter(file)
	return &output{w, file}, err
}
