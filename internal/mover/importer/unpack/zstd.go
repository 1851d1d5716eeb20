package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

var formatZstd = &format{
	name:     "zst",
	suffixes: []string{".zst", ".zstd"},
	detect: func(head []byte) bool {
		// The second form is a skippable frame, with which pzstd starts.
		return hasMagic(head, 0, "\x28\xb5\x2f\xfd") || hasMagic(head, 1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50
	},
	compression: &compression{
		program:  &decompressor{installed("zstd"), []string{"--decompress", "--stdout", "--quiet", fmt.Sprint("--memory=", maxProgramWindow)}},
		windowed: true, open: openZstd, explain: explainZstd,
	},
}

func openZstd(in *bufio.Reader, window int) (io.Reader, error) {
	z, err := newZstd(in, window)
	if err != nil {
		return nil, err
	}
	return z.IOReadCloser(), nil
}

func newZstd(r io.Reader, window int) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(uint64(window)))
}

func explainZstd(err error, window int) error {
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: the zstd window is larger than %d MiB, which only the program zstd reads, in the outermost layer", ErrUnsupported, window>>20)
	case errors.Is(err, zstd.ErrUnknownDictionary):
		return fmt.Errorf("%w: the zstd data needs a separate dictionary; compress without -D", ErrUnsupported)
	}
	return err
}
