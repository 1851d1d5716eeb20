package unpack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

const readAhead = 64 << 10

// A source reads a file on disk. It keeps the first failure that is not the
// content's fault, which decoders would pass off as damage.
type source struct {
	ctx     context.Context
	file    io.ReaderAt
	size    int64
	pos     int64
	onRead  func(pos int64)
	failure error
}

// check returns why no more may be read, if so.
func (s *source) check() error {
	if s.failure == nil {
		s.failure = s.ctx.Err()
	}
	return s.failure
}

func (s *source) ReadAt(p []byte, off int64) (int, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	n, err := io.NewSectionReader(s.file, 0, s.size).ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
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
			s.failure = fmt.Errorf("the downloaded file ends after %d of its %d bytes", s.pos, s.size)
			return n, s.failure
		}
		if n > 0 {
			err = nil
		}
	}
	return n, err
}

// explain returns the real cause of err.
func (s *source) explain(err error) error {
	if err != nil && s.failure != nil {
		return s.failure
	}
	return err
}

// A stream reads a source through the decoders added so far.
type stream struct {
	*bufio.Reader
	in      *source
	layers  int
	window  int
	closers []func()
}

func newStream(in *source) *stream {
	return &stream{Reader: bufio.NewReaderSize(in, readAhead), in: in, window: maxWindow}
}

func (s *stream) close() {
	for _, c := range s.closers {
		c()
	}
}

// decompress adds a decoder.
func (s *stream) decompress(f format) error {
	d := &decoder{format: f}
	if s.layers++; s.layers > 1 {
		s.Reader = bufio.NewReaderSize(&feed{in: s.in, from: s.Reader, to: d}, readAhead)
	}
	var err error
	switch f {
	case formatGzip:
		d.from, err = newGzipMembers(s.Reader)
	case formatXz:
		d.window = s.takeWindow()
		d.from, err = xz.NewReader(s.Reader, uint32(d.window))
	case formatZstd:
		d.window = s.takeWindow()
		var z *zstd.Decoder
		if z, err = newZstd(s.Reader, d.window); err == nil {
			d.from, s.closers = z, append(s.closers, z.Close)
		}
	}
	if err != nil {
		return d.classify(err)
	}
	s.Reader = bufio.NewReaderSize(d, readAhead)
	return nil
}

func (s *stream) takeWindow() int {
	window := s.window
	s.window = maxSecondWindow
	limitHeap()
	return window
}

// limitHeap frees earlier decoders, and stops the collector from letting
// garbage grow as large as a live window. The limit is the whole process's, and stays.
func limitHeap() {
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), heapLimit))
	debug.FreeOSMemory()
}

func newZstd(r io.Reader, window int) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(uint64(window)))
}

// A decoder gives a library's errors their class.
type decoder struct {
	format format
	from   io.Reader
	window int
	given  int64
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
	switch {
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("%w: the xz dictionary is larger than %d MiB; compress with a smaller one", ErrUnsupported, d.window>>20)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: the zstd window is larger than %d MiB; compress without --long and --ultra", ErrUnsupported, d.window>>20)
	case errors.Is(err, zstd.ErrUnknownDictionary):
		return fmt.Errorf("%w: the zstd data needs a separate dictionary; compress without -D", ErrUnsupported)
	case errors.Is(err, xz.ErrOptions), errors.Is(err, xz.ErrUnsupportedCheck):
		return fmt.Errorf("%w: the xz data uses a filter or check that is not read; compress with the default ones", ErrUnsupported)
	case errors.Is(err, xz.ErrBuf):
		err = io.ErrUnexpectedEOF
	}
	return damaged(d.format, err)
}

// gzipMembers reads concatenated members and, like gzip itself, allows the
// zeros with which bsdtar pads what it writes to a pipe.
type gzipMembers struct {
	in     *bufio.Reader
	member gzip.Reader
}

func newGzipMembers(in *bufio.Reader) (*gzipMembers, error) {
	g := &gzipMembers{in: in}
	return g, g.start()
}

func (g *gzipMembers) start() error {
	err := g.member.Reset(g.in)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	g.member.Multistream(false)
	return err
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	for {
		n, err := g.member.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if err := skipZeros(g.in, func(int) error { return nil }); err != nil {
			return 0, err
		}
		if err := g.start(); err != nil {
			return 0, err
		}
	}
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
