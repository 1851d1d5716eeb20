package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/mikelolasagasti/xz"
)

var formatXz = &format{
	name:        "xz",
	suffixes:    []string{".xz"},
	detect:      func(head []byte) bool { return hasMagic(head, 0, "\xfd7zXZ\x00") },
	compression: &compression{windowed: true, open: openXz, explain: explainXz},
}

func openXz(in *bufio.Reader, window int) (io.Reader, error) { return xz.NewReader(in, uint32(window)) }

func explainXz(err error, window int) error {
	switch {
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("%w: the xz dictionary is larger than %d MiB; compress with a smaller one", ErrUnsupported, window>>20)
	case errors.Is(err, xz.ErrOptions), errors.Is(err, xz.ErrUnsupportedCheck):
		return fmt.Errorf("%w: the xz data uses a filter or check that is not read; compress with the default ones", ErrUnsupported)
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	}
	return err
}
