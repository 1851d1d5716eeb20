package unpack

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

var formatTar = &format{
	name:     "tar",
	suffixes: []string{".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ovaSuffix},
	detect:   hasTarChecksum,
	extract:  extractTar,
}

// A damaged tar must fail, and not pass for plain content.
var formatDamagedTar = &format{
	name: "tar",
	detect: func(head []byte) bool {
		return hasMagic(head, tarMagicAt, "ustar\x0000") || hasMagic(head, tarMagicAt, gnuTarMagic)
	},
	extract: extractTar,
}

const (
	tarBlock = 512
	// The places of a header's fields.
	tarSizeAt     = 124
	tarChecksumAt = 148
	tarTypeAt     = 156
	tarMagicAt    = 257
	gnuTarMagic   = "ustar  \x00"

	// The zeros after a tar are not charged to the budget up to freePadding, and
	// recordBytes more for each archive that it was concatenated from.
	freePadding = 1 << 20
	recordBytes = 20 * tarBlock
)

// GNU's entry types that archive/tar has no name for.
const (
	typeDumpDir     = 'D'
	typeVolumeLabel = 'V'
)

// hasTarChecksum also recognises the oldest tar format, which has no magic.
func hasTarChecksum(head []byte) bool {
	if len(head) < tarBlock || !slices.Contains(head[:tarBlock], 0) {
		return false
	}
	want, sum := parseTarNumber(head[tarChecksumAt:tarTypeAt]), tarChecksum(head)
	if want == sum {
		return true
	}
	// Some old writers summed signed bytes.
	for _, b := range head[:tarBlock] {
		sum -= int64(b>>7) << 8
	}
	return want > 0 && want == sum
}

func tarChecksum(header []byte) (sum int64) {
	for i, b := range header[:tarBlock] {
		if tarChecksumAt <= i && i < tarTypeAt {
			b = ' '
		}
		sum += int64(b)
	}
	return sum
}

func extractTar(x *extraction) error {
	s, err := x.open()
	if err != nil {
		return err
	}
	defer s.close()
	entries := newTarReader(endless{s})
	// Reading on to the very end verifies the compression's checksum, and finds concatenated archives.
	for free := freePadding; ; free += recordBytes {
		if err := x.readTar(entries, x.extract); err != nil {
			return err
		}
		err := skipZeros(s.Reader, func(n int) error {
			covered := min(n, free)
			free -= covered
			return cmp.Or(x.ctx.Err(), x.charge(int64(n-covered)))
		})
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// readTar passes on entries up to an end-of-archive marker.
func (x *extraction) readTar(entries *tarReader, extract func(*tar.Header, io.Reader) error) error {
	for {
		if err := x.ctx.Err(); err != nil {
			return err
		}
		h, content, err := entries.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged("tar", err)
		}
		// What is left is of an entry that was skipped, or the names that a dump lists in a directory.
		for err = extract(h, content); err == nil; err = cmp.Or(err, x.ctx.Err()) {
			_, err = content.Read(x.buffer)
		}
		if !errors.Is(err, io.EOF) {
			return fmt.Errorf("tar entry %s: %w", quote(h.Name), err)
		}
	}
}

// endless makes any end of the data an error. archive/tar would accept an
// archive that is cut between two entries.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if n > 0 && errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, unexpectedEOF(err)
}
