package unpack

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
)

// formats are tried in this order. A tar comes first, as it starts with a file
// name, which can look like anything.
var formats = slices.Concat([]*format{
	formatTar,
	formatGzip,
	formatZstd,
	formatXz,
	formatBzip2,
	formatZip,
	formatQcow2,
	formatVMDK,
	formatVDI,
	formatVHD,
	formatVHDX,
	formatDamagedTar,
}, unreadFormats)

// formatPlain is content that is in none of the formats.
var formatPlain = &format{name: "plain"}

// HeadBytes is enough of a file to tell its outermost format.
const HeadBytes = 512

// A format has a way to be recognised, and one of four actions.
type format struct {
	name string
	// suffixes end the names of such files. The output's name loses them.
	suffixes []string
	// detect is given HeadBytes, unless the data is shorter.
	detect func(head []byte) bool

	compression *compression
	// extract passes on the entries of an archive.
	extract func(*extraction) error
	image   *imageFormat
	// instead is what to do about a format that is refused.
	instead string
}

// A compression wraps content of any format.
type compression struct {
	// program, if set and installed, takes the place of open in the outermost layer.
	program *decompressor
	// windowed means that the data chooses how much memory its decoder takes.
	windowed bool
	// open returns a decoder that keeps at most window bytes of history. It is
	// closed after use if it is an io.Closer.
	open func(in *bufio.Reader, window int) (io.Reader, error)
	// explain, if set, rewords the decoder's errors that do not mean damage.
	explain func(err error, window int) error
}

func (f *format) String() string { return f.name }

func detect(head []byte) *format {
	head = head[:min(len(head), HeadBytes)]
	for _, f := range formats {
		if f.detect(head) {
			return f
		}
	}
	return formatPlain
}

func hasMagic(head []byte, offset int, magic string) bool {
	return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
}

// startsWith detects a format by any of its magic numbers.
func startsWith(magics ...string) func(head []byte) bool {
	return func(head []byte) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return hasMagic(head, 0, magic) })
	}
}

// cutSuffix ignores letter case, and leaves a name that would be nothing but dots.
func cutSuffix(name string, suffixes ...string) (stem string, found bool) {
	for _, suffix := range suffixes {
		n := len(name) - len(suffix)
		if n > 0 && strings.EqualFold(name[n:], suffix) && strings.Trim(name[:n], ".") != "" {
			return name[:n], true
		}
	}
	return name, false
}

func hasSuffix(name string, suffixes ...string) bool {
	_, found := cutSuffix(name, suffixes...)
	return found
}
