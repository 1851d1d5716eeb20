package unpack

import (
	"fmt"
	"io"
)

// The budget bounds what is written. These bound what is read and yields
// nothing, of which a small download can hold terabytes.

// A feed hands one decoder's output to the next. No compressor makes its input
// much larger, so data that yields next to nothing is empty members, skippable
// frames or padding.
type feed struct {
	in    *source
	from  io.Reader
	to    *decoder
	taken int64
}

func (f *feed) Read(p []byte) (int, error) {
	if f.in.failure == nil && (f.taken-freeInnerBytes)/maxInnerRatio > f.to.given {
		f.in.failure = fmt.Errorf("%w: %d MiB of the inner %s data hold only %d bytes, as empty members or padding do; compress it once",
			ErrUnsupported, f.taken>>20, f.to.format, f.to.given)
	}
	if err := f.in.check(); err != nil {
		return 0, err
	}
	n, err := f.from.Read(p)
	f.taken += int64(n)
	return n, err
}

// A headerGuard is what archive/tar reads through. Its Next goes on for as long as
// extended headers follow each other, so those bytes are paid from a credit that
// only real entries renew.
type headerGuard struct {
	from   io.Reader
	credit int64
	// inContent is set while an entry's content is read, which the budget pays for.
	inContent bool
}

func (g *headerGuard) Read(p []byte) (int, error) {
	if !g.inContent && g.credit <= 0 {
		return 0, fmt.Errorf("%w: the tar has more than %d MiB of pax headers, long names or sparse maps in a row, or more than %d KiB for each entry",
			ErrUnsupported, maxHeaderBytes>>20, headerBytesPerEntry>>10)
	}
	n, err := g.from.Read(p)
	if !g.inContent {
		g.credit -= int64(n)
	}
	return n, err
}

func (g *headerGuard) renew(bytes int64) { g.credit += min(bytes, maxHeaderBytes-g.credit) }
