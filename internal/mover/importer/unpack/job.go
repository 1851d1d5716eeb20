package unpack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

const copyBytes = 1 << 20

// A job is one run over an Archive.
type job struct {
	ctx     context.Context
	archive *Archive
	opts    Options
	in      *source
	spent   int64
	buffer  []byte
	// scratch is the decompressed content, once in reads that.
	scratch *os.File
}

func newJob(ctx context.Context, a *Archive, opts Options) *job {
	if opts.Progress == nil {
		opts.Progress = func(int64) {}
	}
	in := &source{ctx: ctx, file: a.src, size: a.size, onRead: opts.Progress}
	return &job{ctx: ctx, archive: a, opts: opts, in: in, buffer: make([]byte, copyBytes)}
}

func (j *job) finish(result Result, err error) (Result, error) {
	if j.scratch != nil {
		_ = j.scratch.Close() // It has been read, and has no name.
	}
	if err != nil {
		return Result{}, j.in.explain(err)
	}
	j.opts.Progress(j.archive.size)
	return result, nil
}

// reached reports the progress through content that is not read in order.
func (j *job) reached(fraction float64) {
	if j.scratch != nil {
		fraction = (1 + fraction) / 2
	}
	j.opts.Progress(int64(min(fraction, 1) * float64(j.archive.size)))
}

// charge takes n bytes from the budget, before they are written.
func (j *job) charge(n int64) error {
	if n > j.opts.Budget-j.spent {
		return fmt.Errorf("%w: unpacking needs at least %d bytes, and the size limit leaves %d", ErrTooLarge, uint64(j.spent)+uint64(n), j.opts.Budget)
	}
	j.spent += n
	return nil
}

func checkFits(out *sparse.Writer, size int64) error {
	if capacity, isDevice := out.Capacity(); isDevice && size > capacity {
		return fmt.Errorf("%w: unpacking needs at least %d bytes, and the device has %d", ErrTooLarge, size, capacity)
	}
	return nil
}

// open returns the content under the compression layers.
func (j *job) open() (*stream, error) {
	s := newStream(j.in)
	for _, f := range j.archive.layers {
		if err := s.decompress(f); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// decompressToScratch lets in read the content at any offset.
func (j *job) decompressToScratch() (err error) {
	if len(j.archive.layers) == 0 {
		return nil
	}
	if j.opts.Scratch == nil {
		return fmt.Errorf("%w: compressed %s data needs scratch space, and there is none", ErrUnsupported, j.archive.content)
	}
	name := ".unpack-" + rand.Text()
	if j.scratch, err = j.opts.Scratch.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	if err := j.opts.Scratch.Remove(name); err != nil {
		return err
	}
	out, err := sparse.NewWriter(j.scratch)
	if err != nil {
		return err
	}
	j.in.onRead = func(pos int64) { j.opts.Progress(pos / 2) }
	s, err := j.open()
	if err != nil {
		return err
	}
	defer s.close()
	size, err := j.copy(out, s, j.charge)
	if err == nil {
		j.in = &source{ctx: j.ctx, file: j.scratch, size: size}
	}
	return err
}

func (j *job) writeFile(file *os.File) (int64, error) {
	out, err := sparse.NewWriter(file)
	switch {
	case err != nil:
		return 0, err
	case j.archive.content.image != nil:
		return j.writeImage(file, out)
	}
	s, err := j.open()
	if err != nil {
		return 0, err
	}
	defer s.close()
	if j.archive.content == formatFixedVHD {
		return j.copy(out, &fixedVHD{in: s.Reader}, j.charge)
	}
	return j.copy(out, s, j.charge)
}

// copy makes all of r the content of out.
func (j *job) copy(out *sparse.Writer, r io.Reader, allow func(n int64) error) (int64, error) {
	size, err := j.copyAt(out, 0, r, allow)
	if err != nil {
		return 0, err
	}
	return size, out.Finish(size)
}

// copyAt writes all of r at offset, asks allow before each write, and returns where it ended.
func (j *job) copyAt(out *sparse.Writer, offset int64, r io.Reader, allow func(n int64) error) (int64, error) {
	for {
		// The holes of a sparse tar entry never touch the source, which also checks.
		if err := j.ctx.Err(); err != nil {
			return 0, err
		}
		n, readErr := fill(r, j.buffer)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return 0, readErr
		}
		if err := checkFits(out, offset+int64(n)); err != nil {
			return 0, err
		}
		if err := allow(int64(n)); err != nil {
			return 0, err
		}
		if _, err := out.WriteAt(j.buffer[:n], offset); err != nil {
			return 0, err
		}
		offset += int64(n)
		if readErr != nil {
			return offset, nil
		}
	}
}

// fill is io.ReadFull, except that an early end stays io.EOF, apart from a reader's own io.ErrUnexpectedEOF.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}
