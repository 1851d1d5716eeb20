package blocks

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A request is one of these bytes and a 64-bit number. Answers come in the order of the requests.
const (
	// askSums names a group. The answer is the sums of its chunks.
	askSums = 'S'
	// askPatch names a chunk, and the sums of the receiver's pages follow. The answer is a patch.
	askPatch = 'P'
)

func appendRequest(to []byte, kind byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(append(to, kind), uint64(number))
}

func malformed(what string) error {
	return failure.New(moverapi.ReasonIncompatiblePeer, "%s does not fit the device", what)
}

// A sum is the first half of a SHA-256, or is zero for data that is all zeros.
type sum [16]byte

func sumOf(data []byte) sum {
	if isZero(data) {
		return sum{}
	}
	whole := sha256.Sum256(data)
	return sum(whole[:len(sum{})])
}

// sums are those of a group's chunks, or of a chunk's pages.
type sums [fanOut]sum

func pageSums(chunk []byte) (s sums) {
	for i := 0; i*pageBytes < len(chunk); i++ {
		s[i] = sumOf(page(chunk, i))
	}
	return s
}

func page(chunk []byte, i int) []byte { return chunk[i*pageBytes : min((i+1)*pageBytes, len(chunk))] }

// withData has a bit for each sum that is not zero.
func (s *sums) withData() (mask uint64) {
	for i := range s {
		if s[i] != (sum{}) {
			mask |= 1 << i
		}
	}
	return mask
}

// appendTo writes the mask withData, and only the sums that it names.
func (s *sums) appendTo(to []byte) []byte {
	to = binary.BigEndian.AppendUint64(to, s.withData())
	for i := range s {
		if s[i] != (sum{}) {
			to = append(to, s[i][:]...)
		}
	}
	return to
}

func readSums(r io.Reader) (s sums, err error) {
	var mask uint64
	err = binary.Read(r, binary.BigEndian, &mask)
	for ; mask != 0 && err == nil; mask &= mask - 1 {
		_, err = io.ReadFull(r, s[bits.TrailingZeros64(mask)][:])
	}
	return s, err
}

// A digest stands for all the chunks of a span, in whichever order they were added.
type digest sum

func (d *digest) add(chunk int64, s sum) {
	if s != (sum{}) {
		d.merge(digest(sumOf(binary.BigEndian.AppendUint64(s[:], uint64(chunk)))))
	}
}

func (d *digest) merge(other digest) { subtle.XORBytes(d[:], d[:], other[:]) }

// A patch makes one chunk of the target that of the source. It is the same on the wire and in the journal.
type patch struct {
	patchHeader
	// pages are those that Written names, one after the other.
	pages []byte
}

type patchHeader struct {
	Chunk int64
	// Written and Zeroed have a bit for each page that is to change.
	Written, Zeroed uint64
	// Sum is that of the chunk afterwards.
	Sum sum
}

// fill makes the patch from the source's chunk, which is nil if it is all zeros, and the sums of the target's pages.
func (p *patch) fill(number int64, chunk []byte, theirs *sums) {
	p.patchHeader, p.pages = patchHeader{Chunk: number, Sum: sumOf(chunk)}, p.pages[:0]
	for i, own := range pageSums(chunk) {
		switch own {
		case theirs[i]:
		case sum{}:
			p.Zeroed |= 1 << i
		default:
			p.Written |= 1 << i
			p.pages = append(p.pages, page(chunk, i)...)
		}
	}
}

func (p *patch) appendTo(to []byte) []byte {
	to, _ = binary.Append(to, binary.BigEndian, &p.patchHeader) // Its size is fixed.
	return append(to, p.pages...)
}

// readFrom takes only a patch that lies within the span. It returns io.EOF only before the first byte.
func (p *patch) readFrom(r io.Reader, s span) error {
	if err := binary.Read(r, binary.BigEndian, &p.patchHeader); err != nil {
		return err
	}
	if p.Chunk < 0 || p.Chunk >= s.chunks() || p.Written&p.Zeroed != 0 || (bits.Len64(p.Written|p.Zeroed)-1)*pageBytes >= s.chunkSize(p.Chunk) {
		return malformed("a patch")
	}
	length := 0
	for _, size := range runs(p.Written, s.chunkSize(p.Chunk)) {
		length += size
	}
	p.pages = slices.Grow(p.pages[:0], length)[:length]
	_, err := io.ReadFull(r, p.pages)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// runs yields the offset and the length of each stretch of pages that a mask names, in a chunk of a size.
func runs(mask uint64, size int) func(yield func(offset, length int) bool) {
	return func(yield func(int, int) bool) {
		for rest := mask; rest != 0; {
			first := bits.TrailingZeros64(rest)
			end := first + bits.TrailingZeros64(^(rest >> first))
			if !yield(first*pageBytes, min(end*pageBytes, size)-first*pageBytes) {
				return
			}
			rest = rest >> end << end
		}
	}
}
