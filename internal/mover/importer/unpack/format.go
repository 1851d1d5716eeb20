package unpack

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strings"
)

// formats are tried in this order. A tar comes first, as it starts with a file
// name, which can look like anything.
var formats = []*format{
	formatTar,
	formatGzip,
	formatZstd,
	formatXz,
	formatQcow2,
	formatDamagedTar,
}

// formatPlain is content that is in none of the formats.
var formatPlain = &format{name: "plain"}

// HeadBytes is enough of a file to tell its outermost format.
const HeadBytes = 512

// A format has a way to be recognised, and one of three actions.
type format struct {
	name string
	// suffixes are those that the output's name loses.
	suffixes []string
	// detect is given HeadBytes, unless the data is shorter.
	detect func(head []byte) bool

	compression *compression
	// extract writes the tree that an archive contains.
	extract func(*job, *os.Root) (Result, error)
	image   *imageFormat
}

// A compression wraps content of any format.
type compression struct {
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

// outputName drops the suffixes of the formats that unpacking takes away.
func outputName(name string, layers []*format, content *format) string {
	for _, f := range layers {
		name, _ = cutSuffix(name, f)
	}
	if stem, found := cutSuffix(name, content); found {
		return stem + ".raw"
	}
	return name
}

func cutSuffix(name string, f *format) (stem string, found bool) {
	for _, suffix := range f.suffixes {
		n := len(name) - len(suffix)
		if n > 0 && strings.EqualFold(name[n:], suffix) && strings.Trim(name[:n], ".") != "" {
			return name[:n], true
		}
	}
	return name, false
}
