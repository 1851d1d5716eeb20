package unpack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"

	"kubestow.io/kubestow/internal/mover/importer/confined"
)

// A decompressor is a format's own program. It reads every filter and window
// that the format has, and takes memory only for the part of a window that the
// data fills. The libraries, which stand in where it is missing, do neither.
type decompressor struct {
	find func() (*confined.Program, error)
	args []string
}

// installed looks for a program once, when it is first needed.
func installed(name string) func() (*confined.Program, error) {
	return sync.OnceValues(func() (*confined.Program, error) { return confined.Find(name) })
}

// What xz and zstd say, where that is not damage.
var (
	saysCutShort = regexp.MustCompile(`Unexpected end of input|premature end`)
	saysUnread   = regexp.MustCompile(`(?i)memory|Unsupported (options|type)|Dictionary mismatch`)
)

func (d *decompressor) isInstalled() bool {
	if d == nil {
		return false
	}
	_, err := d.find()
	return err == nil
}

func (d *decompressor) start(in *source, from io.Reader) (io.ReadCloser, error) {
	program, err := d.find()
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, in.fail(err)
	}
	ctx, stop := context.WithCancel(in.ctx)
	p := &piped{in: in, out: r, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		// If reading fails, the program sees only an early end, and the source keeps the cause.
		p.err = program.Run(ctx, confined.Command{Args: d.args, Stdin: from, Stdout: w, Memory: maxProgramWindow + 256<<20})
		_ = w.Close() // Nothing was written through this copy.
	}()
	return p, nil
}

// piped reads what a running decompressor writes.
type piped struct {
	in   *source
	out  *os.File
	stop context.CancelFunc

	done chan struct{}
	err  error
}

func (p *piped) Read(b []byte) (int, error) {
	n, err := p.out.Read(b)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	<-p.done
	refusal, refused := errors.AsType[*confined.Refusal](p.err)
	switch {
	case p.err == nil:
		return 0, io.EOF
	case !refused:
		return 0, p.in.fail(p.err)
	case saysCutShort.MatchString(refusal.Message):
		return 0, io.ErrUnexpectedEOF
	case saysUnread.MatchString(refusal.Message):
		return 0, fmt.Errorf("%w: %w", ErrUnsupported, refusal)
	}
	return 0, refusal
}

func (p *piped) Close() error {
	p.stop()
	<-p.done
	return p.out.Close()
}
