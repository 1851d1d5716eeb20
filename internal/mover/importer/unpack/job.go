package unpack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

// A job is one run over an Archive.
type job struct {
	ctx     context.Context
	archive *Archive
	opts    Options
	in      *source
	spent   int64
	// buffer has room for a whole number of clusters of any qcow2 image.
	buffer []byte
}

func newJob(ctx context.Context, a *Archive, opts Options) *job {
	if opts.Progress == nil {
		opts.Progress = func(int64) {}
	}
	in := &source{ctx: ctx, file: a.src, size: a.size, onRead: opts.Progress}
	return &job{ctx: ctx, archive: a, opts: opts, in: in, buffer: make([]byte, 1<<maxClusterBits)}
}

func (j *job) finish(result Result, err error) (Result, error) {
	if err != nil {
		return Result{}, j.in.explain(err)
	}
	j.opts.Progress(j.archive.size)
	return result, nil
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

func (j *job) writeFile(file *os.File) (int64, error) {
	out, err := sparse.NewWriter(file)
	switch {
	case err != nil:
		return 0, err
	case j.archive.content.image != nil:
		return j.writeImage(out)
	}
	s, err := j.open()
	if err != nil {
		return 0, err
	}
	defer s.close()
	return j.copy(out, s, j.charge)
}

// copy writes all of r to out, and asks allow before each write.
func (j *job) copy(out *sparse.Writer, r io.Reader, allow func(n int64) error) (int64, error) {
	var size int64
	for {
		// The holes of a sparse tar entry never touch the source, which also checks.
		if err := j.ctx.Err(); err != nil {
			return 0, err
		}
		n, readErr := fill(r, j.buffer)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return 0, readErr
		}
		if err := checkFits(out, size+int64(n)); err != nil {
			return 0, err
		}
		if err := allow(int64(n)); err != nil {
			return 0, err
		}
		if _, err := out.WriteAt(j.buffer[:n], size); err != nil {
			return 0, err
		}
		size += int64(n)
		if readErr != nil {
			return size, out.Finish(size)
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
