package unpack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

// An imageFormat contains a disk, which is converted to raw.
type imageFormat struct {
	// check returns the disk's size. From the header alone it refuses what is
	// not safe to convert, above all an image that names other files.
	check   func(head []byte) (size int64, err error)
	convert func(conversion) error
}

// A conversion is of an image that has passed its check, to a disk that fits.
type conversion struct {
	in     io.ReaderAt
	out    *sparse.Writer
	size   int64
	buffer []byte
	// reached is told often how much of the disk is written. Its error ends the conversion.
	reached func(offset int64) error
}

// writeImage returns the size of the raw disk.
func (j *job) writeImage(out *sparse.Writer) (size int64, err error) {
	if !j.archive.NeedsScratch() {
		return j.convert(out, 0)
	}
	// An image is not read in order, so it is decompressed into a file first.
	if j.opts.Scratch == nil {
		return 0, fmt.Errorf("%w: a compressed %s image needs scratch space, and there is none", ErrUnsupported, j.archive.content)
	}
	name := ".unpack-" + rand.Text()
	scratch, err := j.opts.Scratch.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	if err := j.opts.Scratch.Remove(name); err != nil {
		return 0, err
	}
	j.in.onRead = func(pos int64) { j.opts.Progress(pos / 2) }
	length, err := j.decompressImage(scratch, out)
	if err != nil {
		return 0, err
	}
	j.in = &source{ctx: j.ctx, file: scratch, size: length}
	return j.convert(out, j.archive.size/2)
}

func (j *job) decompressImage(scratch *os.File, out *sparse.Writer) (int64, error) {
	s, err := j.open()
	if err != nil {
		return 0, err
	}
	defer s.close()
	head, err := s.Peek(HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// Reserving the output's room meanwhile refuses at once what could never fit.
	size, err := j.admitImage(head, out)
	if err != nil {
		return 0, err
	}
	defer func() { j.spent -= size }()
	w, err := sparse.NewWriter(scratch)
	if err != nil {
		return 0, err
	}
	return j.copy(w, s, j.charge)
}

// admitImage checks the header, and charges and returns the disk's size.
func (j *job) admitImage(head []byte, out *sparse.Writer) (int64, error) {
	size, err := j.archive.content.image.check(head)
	if err != nil {
		return 0, err
	}
	if err := checkFits(out, size); err != nil {
		return 0, err
	}
	return size, j.charge(size)
}

// convert writes the raw disk. Progress goes on from progressFrom.
func (j *job) convert(out *sparse.Writer, progressFrom int64) (int64, error) {
	head := make([]byte, HeadBytes)
	n, err := j.in.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	size, err := j.admitImage(head[:n], out)
	if err != nil {
		return 0, err
	}
	// First, so that a filesystem refuses a length that it cannot store before any work.
	if err := out.Finish(size); err != nil || size == 0 {
		return 0, err
	}
	limitHeap()
	reached := func(offset int64) error {
		j.opts.Progress(progressFrom + int64(float64(j.archive.size-progressFrom)*(float64(offset)/float64(size))))
		return j.ctx.Err()
	}
	return size, j.archive.content.image.convert(conversion{in: j.in, out: out, size: size, buffer: j.buffer, reached: reached})
}
