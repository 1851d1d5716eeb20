package importer

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding"
	"encoding/hex"
	"hash"
	"io"
	"sync"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const contentAlgorithm = "sha256"

var algorithms = map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New, "sha1": sha1.New, "md5": md5.New}

// digester hashes an object as it is written, so that nothing is read back from
// the disk, even after a restart.
type digester struct {
	offset int64
	hashes map[string]hash.Hash
}

// newDigester computes the content digest, and the algorithm of checksum if that is set.
func newDigester(checksum string) *digester {
	d := &digester{hashes: map[string]hash.Hash{contentAlgorithm: sha256.New()}}
	if c, err := moverapi.ParseChecksum(checksum); err == nil {
		d.hashes[c.Algorithm] = algorithms[c.Algorithm]()
	}
	return d
}

// resumeDigester fails if the position lacks the state of a hash that is needed.
func resumeDigester(checksum string, at journal.Position) (*digester, bool) {
	d := newDigester(checksum)
	for name, h := range d.hashes {
		if at.Offset < 0 || h.(encoding.BinaryUnmarshaler).UnmarshalBinary(at.Hashes[name]) != nil {
			return nil, false
		}
	}
	d.offset = at.Offset
	return d, true
}

func (d *digester) position() journal.Position {
	at := journal.Position{Offset: d.offset, Hashes: map[string][]byte{}}
	for name, h := range d.hashes {
		// The standard hashes never fail to.
		at.Hashes[name], _ = h.(encoding.BinaryMarshaler).MarshalBinary()
	}
	return at
}

// append writes the next bytes to out, and hashes them meanwhile. After an
// error the digester is of no use.
func (d *digester) append(out io.WriterAt, data []byte) error {
	var hashing sync.WaitGroup
	for _, h := range d.hashes {
		hashing.Go(func() { h.Write(data) })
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
