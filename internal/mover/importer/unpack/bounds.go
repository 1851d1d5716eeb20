package unpack

import (
	"fmt"
	"io"
)

// The budget bounds what is written. A feed bounds what is read and yields
// nothing, of which a small download can contain terabytes.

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
	if (f.taken-freeInnerBytes)/maxInnerRatio > f.to.given {
		return 0, f.in.fail(fmt.Errorf("%w: %d MiB of the inner %s data contain only %d bytes, as empty members or padding do; compress it once",
			ErrUnsupported, f.taken>>20, f.to.format, f.to.given))
	}
	if err := f.in.check(); err != nil {
		return 0, err
	}
	n, err := f.from.Read(p)
	f.taken += int64(n)
	return n, err
}
