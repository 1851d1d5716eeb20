package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// archive/tar refuses a sparse file whose map is over 1 MiB, which a disk with
// 45,000 extents reaches, and reads out every hole as zeros. So the two forms
// that GNU tar and bsdtar write today are hidden from it: it sees a plain file
// that has only the data, and the map is read here.

const (
	maxExtents = 2_000_000
	// Writers mark a hole at either end with an empty extent.
	maxEmptyExtents = 4

	paxSparseVersion = "GNU.sparse.major"
	paxSparse        = " " + paxSparseVersion + "=1\n"
	// archive/tar leaves an entry alone if it does not know the version.
	hiddenVersion   = "H"
	paxSparseHidden = " " + paxSparseVersion + "=" + hiddenVersion + "\n"
)

var errSparseMap = errors.New("a sparse file's map is invalid")

type extent struct{ offset, length int64 }

// A sparseMap says where in a file the data of its entry belongs.
type sparseMap struct {
	size    int64
	extents []extent
	// end is where the last extent ends, and data the length of them all.
	end, data int64
	empty     int
}

func (m *sparseMap) add(offset, length int64) error {
	switch {
	case offset < m.end || length < 0 || length > m.size-offset || m.empty > maxEmptyExtents:
		return errSparseMap
	case len(m.extents) == maxExtents:
		return fmt.Errorf("%w: a sparse file has more than %d extents", ErrUnsupported, maxExtents)
	case length == 0:
		m.empty++
	default:
		m.extents = append(m.extents, extent{offset, length})
	}
	m.end, m.data = offset+length, m.data+length
	return nil
}

// readGNUSparseMap reads the map that starts in header and goes on in blocks
// from r. It turns header into that of a plain file.
func readGNUSparseMap(header []byte, r io.Reader) (*sparseMap, error) {
	const mapAt, sizeAt, numberBytes, inHeader, inBlock = 386, 483, 12, 4, 21
	m := &sparseMap{size: parseTarNumber(header[sizeAt:][:numberBytes])}
	block := make([]byte, tarBlock)
	// Pairs of an offset and a length are followed by a byte that says whether another block follows.
	for pairs, count := header[mapAt:], inHeader; ; pairs, count = block, inBlock {
		more := pairs[count*2*numberBytes] != 0
		for ; count > 0 && pairs[0] != 0; pairs, count = pairs[2*numberBytes:], count-1 {
			if err := m.add(parseTarNumber(pairs[:numberBytes]), parseTarNumber(pairs[numberBytes:][:numberBytes])); err != nil {
				return nil, err
			}
		}
		if more && count > 0 || m.size < 0 {
			return nil, errSparseMap
		}
		if !more {
			break
		}
		if _, err := io.ReadFull(r, block); err != nil {
			return nil, unexpectedEOF(err)
		}
	}
	header[tarTypeAt] = tar.TypeReg
	copy(header[tarChecksumAt:], fmt.Sprintf("%06o\x00 ", tarChecksum(header)))
	return m, nil
}

// hidePAXSparse changes a pax header's records in place.
func hidePAXSparse(records []byte) {
	if at := bytes.Index(records, []byte(paxSparse)); at >= 0 {
		copy(records[at:], paxSparseHidden)
	}
}

// readPAXSparseMap reads the map with which the content of a hidden entry
// starts: a count, and then pairs, one number to a line, padded to a block.
// It gives h the file's own name, and the size of the data.
func readPAXSparseMap(h *tar.Header, content io.Reader) (*sparseMap, error) {
	size, err := strconv.ParseInt(h.PAXRecords["GNU.sparse.realsize"], 10, 64)
	if err != nil || size < 0 || h.PAXRecords["GNU.sparse.minor"] != "0" {
		return nil, errSparseMap
	}
	m := &sparseMap{size: size}
	blocks := &blockReader{from: content}
	lines := bufio.NewReaderSize(blocks, 2*tarBlock)
	number := func() int64 {
		line, readErr := lines.ReadSlice('\n')
		n, parseErr := strconv.ParseUint(strings.TrimSuffix(string(line), "\n"), 10, 63)
		if parseErr != nil || len(line) > len("9223372036854775807\n") {
			parseErr = errSparseMap
		}
		err = cmp.Or(err, unexpectedEOF(readErr), parseErr)
		return int64(n)
	}
	for count := number(); count > 0 && err == nil; count-- {
		if offset, length := number(), number(); err == nil {
			err = m.add(offset, length)
		}
	}
	h.Name, h.Size = cmp.Or(h.PAXRecords["GNU.sparse.name"], h.Name), h.Size-blocks.taken
	return m, err
}

// A blockReader gives one block for each read, so that a buffer takes nothing past the block that it needs.
type blockReader struct {
	from  io.Reader
	taken int64
}

func (b *blockReader) Read(p []byte) (int, error) {
	if len(p) < tarBlock {
		return 0, errSparseMap
	}
	n, err := io.ReadFull(b.from, p[:tarBlock])
	b.taken += int64(n)
	return n, err
}

// parseTarNumber reads octal, or GNU's binary form. It returns -1 for anything else.
func parseTarNumber(field []byte) int64 {
	if field[0] != 0x80 {
		n, err := strconv.ParseUint(cmp.Or(strings.Trim(string(field), " \x00"), "0"), 8, 63)
		if err != nil {
			return -1
		}
		return int64(n)
	}
	var n int64
	for _, b := range field[1:] {
		if n > math.MaxInt64>>8 {
			return -1
		}
		n = n<<8 | int64(b)
	}
	return n
}
