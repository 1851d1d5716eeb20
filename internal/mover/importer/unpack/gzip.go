package unpack

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

var formatGzip = &format{
	name:        "gz",
	suffixes:    []string{".gz", ".gzip"},
	detect:      startsWith("\x1f\x8b\x08"),
	compression: &compression{open: openGzip},
}

// gzipMembers reads concatenated members and, like gzip itself, allows the
// zeros with which bsdtar pads what it writes to a pipe.
type gzipMembers struct {
	in     *bufio.Reader
	member gzip.Reader
}

func openGzip(in *bufio.Reader, _ int) (io.Reader, error) {
	g := &gzipMembers{in: in}
	return g, g.start()
}

func (g *gzipMembers) start() error {
	err := g.member.Reset(g.in)
	g.member.Multistream(false)
	return unexpectedEOF(err)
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
