package unpack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync/atomic"
)

const readAhead = 64 << 10

// A source reads a file on disk. It keeps the first failure that is not the
// content's fault, which decoders would pass off as damage.
type source struct {
	ctx    context.Context
	file   io.ReaderAt
	size   int64
	pos    int64
	onRead func(pos int64)
	// failure is shared with the goroutines that feed programs and convert images.
	failure atomic.Pointer[error]
}

// fail keeps err unless a failure came before it, and returns the one that is kept.
func (s *source) fail(err error) error {
	s.failure.CompareAndSwap(nil, &err)
	return *s.failure.Load()
}

// check returns why no more may be read, if so.
func (s *source) check() error {
	if err := s.ctx.Err(); err != nil || s.failure.Load() != nil {
		return s.fail(err)
	}
	return nil
}

func (s *source) ReadAt(p []byte, off int64) (int, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	n, err := io.NewSectionReader(s.file, 0, s.size).ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.fail(err)
	}
	return n, err
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.ReadAt(p, s.pos)
	s.pos += int64(n)
	if s.onRead != nil {
		s.onRead(s.pos)
	}
	if errors.Is(err, io.EOF) {
		if s.pos < s.size {
			return n, s.fail(fmt.Errorf("the downloaded file ends after %d of its %d bytes", s.pos, s.size))
		}
		if n > 0 {
			err = nil
		}
	}
	return n, err
}

// explain returns the real cause of err.
func (s *source) explain(err error) error {
	if failure := s.failure.Load(); err != nil && failure != nil {
		return *failure
	}
	return err
}

// A stream reads a source through the decoders added so far.
type stream struct {
	*bufio.Reader
	in      *source
	layers  int
	window  int
	closers []io.Closer
}

func newStream(in *source) *stream {
	return &stream{Reader: bufio.NewReaderSize(in, readAhead), in: in, window: maxWindow}
}

func (s *stream) close() {
	for _, c := range s.closers {
		_ = c.Close() // A decoder has nothing to flush.
	}
}

// decompress adds a decoder.
func (s *stream) decompress(f *format) error {
	d := &decoder{format: f.name}
	if s.layers++; s.layers > 1 {
		s.Reader = bufio.NewReaderSize(&feed{in: s.in, from: s.Reader, to: d}, readAhead)
	}
	if err := s.openDecoder(d, f.compression); err != nil {
		return d.classify(err)
	}
	if c, ok := d.from.(io.Closer); ok {
		s.closers = append(s.closers, c)
	}
	s.Reader = bufio.NewReaderSize(d, readAhead)
	return nil
}

func (s *stream) openDecoder(d *decoder, c *compression) (err error) {
	// Only the outermost layer may have a window of gigabytes.
	if s.layers == 1 && c.program.isInstalled() {
		d.from, err = c.program.start(s.in, s.Reader)
		return err
	}
	if c.windowed {
		d.window, s.window = s.window, maxSecondWindow
		limitHeap()
	}
	d.explain = c.explain
	d.from, err = c.open(s.Reader, d.window)
	return err
}

// limitHeap frees earlier decoders, and stops the collector from letting
// garbage grow as large as a live window. The limit is the whole process's, and stays.
func limitHeap() {
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), heapLimit))
	debug.FreeOSMemory()
}

// A decoder gives a library's errors their class.
type decoder struct {
	format  string
	explain func(err error, window int) error
	from    io.Reader
	window  int
	given   int64
	// err is kept because a buffered reader reports an error once, then reads on.
	err error
}

func (d *decoder) Read(p []byte) (n int, _ error) {
	if d.err == nil {
		if n, d.err = d.from.Read(p); d.err != nil && !errors.Is(d.err, io.EOF) {
			d.err = d.classify(d.err)
		}
	}
	d.given += int64(n)
	return n, d.err
}

func (d *decoder) classify(err error) error {
	if d.explain != nil {
		err = d.explain(err, d.window)
	}
	return damaged(d.format, err)
}

// skipZeros reads up to the next byte that is not zero, or returns io.EOF.
func skipZeros(in *bufio.Reader, skipped func(n int) error) error {
	for {
		if _, err := in.Peek(1); err != nil {
			return err
		}
		// Neither can fail on what is buffered.
		buffered, _ := in.Peek(in.Buffered())
		n := 0
		for n < len(buffered) && buffered[n] == 0 {
			n++
		}
		_, _ = in.Discard(n)
		if err := skipped(n); err != nil || n < len(buffered) {
			return err
		}
	}
}
