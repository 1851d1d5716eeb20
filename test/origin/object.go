package origin

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
)

// Object is content to serve.
type Object struct {
	content io.ReaderAt
	size    int64
	etag    string
}

// Bytes is an object that contains data. As in S3, its ETag is the data's MD5.
func Bytes(data []byte) Object {
	return Object{bytes.NewReader(data), int64(len(data)), fmt.Sprintf(`"%x"`, md5.Sum(data))}
}

// Generated is an object of any size that takes no memory, and is read as fast
// as memory is copied. The same seed gives the same bytes. Its ETag is like
// that of a multipart upload: no digest of the content.
func Generated(seed uint64, size int64) Object {
	return Object{generator(seed), size, fmt.Sprintf(`"%016x%016x-2"`, seed, size)}
}

// Of is an object that is read from content when it is served. Its ETag tells only of its size.
func Of(content io.ReaderAt, size int64) Object {
	return Object{content, size, fmt.Sprintf(`"%032x-2"`, size)}
}

// Size is the object's length in bytes.
func (o Object) Size() int64 { return o.size }

// Reader reads the object from its start.
func (o Object) Reader() *io.SectionReader { return io.NewSectionReader(o.content, 0, o.size) }

// Checksum reads the whole object, and returns "sha256:" and its digest.
func (o Object) Checksum() string {
	hash := sha256.New()
	_, _ = io.Copy(hash, o.Reader()) // Neither side can fail.
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

const (
	blockSize = 64 << 10
	noiseSize = 4 << 20
)

var noise = sync.OnceValue(func() []byte {
	data := make([]byte, noiseSize+blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return data
})

// generator is an endless stream. Each block is a window on the noise, chosen
// by the seed and the block's number, so that misplaced bytes do not go unseen.
type generator uint64

func (g generator) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; done < len(p); {
		at := offset + int64(done)
		window := noise()[rand.NewPCG(uint64(g), uint64(at/blockSize)).Uint64()%noiseSize:]
		done += copy(p[done:], window[at%blockSize:blockSize])
	}
	return len(p), nil
}
