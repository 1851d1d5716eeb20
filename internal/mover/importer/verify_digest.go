package importer

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"strings"
	"sync"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const contentAlgorithm = "sha256"

// gitBlob is the SHA-1 of a header with the size, and then the content.
const gitBlob = "gitblob"

var algorithms = map[string]func() hash.Hash{
	"sha256": sha256.New, "sha512": sha512.New, "sha1": sha1.New, "md5": md5.New, gitBlob: sha1.New,
	"crc32":     func() hash.Hash { return crc32.NewIEEE() },
	"crc32c":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"crc64nvme": func() hash.Hash { return crc64.New(nvmeTable()) },
}

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(0x9a6c9329ac4bc9b5) })

// digester hashes an object as it is written, so that nothing is read back from
// the disk, even after a restart.
type digester struct {
	offset int64
	hashes map[string]hash.Hash
	// published is the store's own digest of the object, if that is to be compared.
	published string
}

// newDigester computes the content digest, and what is needed to verify the
// object: the algorithm of checksum if that is set, and else the store's.
func newDigester(checksum string, object source.Object) *digester {
	d := &digester{hashes: map[string]hash.Hash{contentAlgorithm: sha256.New()}}
	algorithm, _, _ := strings.Cut(object.Digest, ":")
	if c, err := moverapi.ParseChecksum(checksum); err == nil {
		d.hashes[c.Algorithm] = algorithms[c.Algorithm]()
	} else if create, known := algorithms[algorithm]; known {
		d.hashes[algorithm], d.published = create(), object.Digest
	}
	if h := d.hashes[gitBlob]; h != nil {
		_, _ = fmt.Fprintf(h, "blob %d\x00", object.Size)
	}
	return d
}

// resumeDigester fails if the position lacks the state of a hash that is needed.
func resumeDigester(checksum string, object source.Object, at journal.Position) (*digester, bool) {
	object.Digest = at.Published
	d := newDigester(checksum, object)
	for name, h := range d.hashes {
		if at.Offset < 0 || h.(encoding.BinaryUnmarshaler).UnmarshalBinary(at.Hashes[name]) != nil {
			return nil, false
		}
	}
	d.offset = at.Offset
	return d, true
}

// errDamaged means that bytes are not those that their store vouches for.
var errDamaged = failure.New(moverapi.ReasonChecksumMismatch, "it is damaged in the store or on the way")

// comparePublished names the object as name in its error.
func (d *digester) comparePublished(name string) error {
	if algorithm, _, ok := strings.Cut(d.published, ":"); ok && !strings.EqualFold(d.sum(algorithm), d.published) {
		return damagedError(name, d.sum(algorithm), d.published)
	}
	return nil
}

func damagedError(name, got, published string) error {
	return fmt.Errorf("checksum mismatch: %s arrived as %s, and its store publishes %.150s: %w", name, got, published, errDamaged)
}

func (d *digester) position() journal.Position {
	at := journal.Position{Offset: d.offset, Hashes: map[string][]byte{}, Published: d.published}
	for name, h := range d.hashes {
		// The standard hashes never fail to.
		at.Hashes[name], _ = h.(encoding.BinaryMarshaler).MarshalBinary()
	}
	return at
}

// minParallelBytes is the least that is worth a goroutine.
const minParallelBytes = 64 << 10

// append writes the next bytes to out, and hashes them meanwhile. After an
// error the digester is of no use.
func (d *digester) append(out io.WriterAt, data []byte) error {
	var hashing sync.WaitGroup
	for _, h := range d.hashes {
		if len(data) < minParallelBytes {
			h.Write(data)
		} else {
			hashing.Go(func() { h.Write(data) })
		}
	}
	_, err := out.WriteAt(data, d.offset)
	hashing.Wait()
	d.offset += int64(len(data))
	return err
}

func (d *digester) sum(algorithm string) string {
	return formatDigest(algorithm, d.hashes[algorithm])
}

func formatDigest(algorithm string, h hash.Hash) string {
	return algorithm + ":" + hex.EncodeToString(h.Sum(nil))
}
