package unpack

import (
	"bufio"
	"compress/bzip2"
	"io"
)

var formatBzip2 = &format{
	name:     "bz2",
	suffixes: []string{".bz2", ".bzip2"},
	detect: func(head []byte) bool {
		// After the block size comes a block, or the end of an empty stream.
		return hasMagic(head, 0, "BZh") && (hasMagic(head, 4, "1AY&SY") || hasMagic(head, 4, "\x17\x72\x45\x38\x50\x90"))
	},
	compression: &compression{open: func(in *bufio.Reader, _ int) (io.Reader, error) { return bzip2.NewReader(in), nil }},
}
