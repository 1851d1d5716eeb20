package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/mikelolasagasti/xz"
)

var formatXz = &format{
	name:     "xz",
	suffixes: []string{".xz"},
	detect:   startsWith("\xfd7zXZ\x00"),
	compression: &compression{
		program:  &decompressor{installed("xz"), []string{"--decompress", "--stdout", "--format=xz", "--threads=1", fmt.Sprint("--memlimit=", maxProgramWindow)}},
		windowed: true, open: openXz, explain: explainXz,
	},
}

func openXz(in *bufio.Reader, window int) (io.Reader, error) { return xz.NewReader(in, uint32(window)) }

func explainXz(err error, window int) error {
	switch {
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("%w: the xz dictionary is larger than %d MiB, which only the program xz reads, in the outermost layer", ErrUnsupported, window>>20)
	case errors.Is(err, xz.ErrOptions), errors.Is(err, xz.ErrUnsupportedCheck):
		return fmt.Errorf("%w: the xz data uses a filter or check that only the program xz reads, in the outermost layer", ErrUnsupported)
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	}
	return err
}
