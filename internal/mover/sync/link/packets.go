package link

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Compressing pays only while the link is slower than the compressor, and that shows
// only once data flows. So it is decided for each packet, and not by an option of rsync.
// A packet is a 32-bit length, whose top bit means Zstandard, and a body.

const (
	maxPacketBytes = 128 << 10
	compressedBit  = 1 << 31

	// A link is slow if it takes fewer than slowRate bytes a second. A gauge judges that anew
	// each time that writes have waited for gaugeTime, or have sent all that it would allow.
	slowRate  = 32 << 20
	gaugeTime = time.Second / 2
)

// gauge times the writes to a connection. They wait for the network, but not for
// the receiver's disk, which only closes a stream's window. It is for one writer.
type gauge struct {
	net.Conn
	bytes  int
	waited time.Duration
	slow   atomic.Bool
}

func (g *gauge) Write(p []byte) (int, error) {
	start := time.Now()
	n, err := g.Conn.Write(p)
	g.note(n, time.Since(start))
	return n, err
}

func (g *gauge) note(bytes int, waited time.Duration) {
	g.bytes, g.waited = g.bytes+bytes, g.waited+waited
	if enough := float64(g.bytes) >= slowRate*gaugeTime.Seconds(); enough || g.waited >= gaugeTime {
		g.slow.Store(!enough)
		g.bytes, g.waited = 0, 0
	}
}

// slow reports whether the sender should compress.
func (s *Session) slow() bool {
	return s.limiter.Limit() < slowRate || s.gauge != nil && s.gauge.slow.Load()
}

// These take their memory only once a link is slow. Their options are valid.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(maxPacketBytes), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*maxPacketBytes))
		return d
	})
)

// packer is the sender's end of a stream with packets.
type packer struct {
	net.Conn
	slow   func() bool
	packet []byte
}

func (w *packer) Write(p []byte) (written int, err error) {
	for written < len(p) {
		body, flag := p[written:min(len(p), written+maxPacketBytes)], uint32(0)
		w.packet = append(w.packet[:0], 0, 0, 0, 0)
		if w.slow() {
			w.packet, flag = encoder().EncodeAll(body, w.packet), compressedBit
		}
		if flag == 0 || len(w.packet)-4 >= len(body) {
			w.packet, flag = append(w.packet[:4], body...), 0
		}
		binary.BigEndian.PutUint32(w.packet, flag|uint32(len(w.packet)-4))
		if _, err := w.Conn.Write(w.packet); err != nil {
			return written, err
		}
		written += len(body)
	}
	return written, nil
}

// unpacker is the receiver's end.
type unpacker struct {
	net.Conn
	// plain is how much of a packet that is not compressed is still to come, and unread is the rest of one that was.
	plain                      int
	unread, compressed, buffer []byte
}

func (r *unpacker) Read(p []byte) (n int, err error) {
	for r.plain == 0 && len(r.unread) == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	if r.plain == 0 {
		n = copy(p, r.unread)
		r.unread = r.unread[n:]
		return n, nil
	}
	n, err = r.Conn.Read(p[:min(len(p), r.plain)])
	r.plain -= n
	return n, err
}

func (r *unpacker) next() (err error) {
	var header [4]byte
	if _, err := io.ReadFull(r.Conn, header[:]); err != nil {
		return err
	}
	word := binary.BigEndian.Uint32(header[:])
	length := int(word &^ compressedBit)
	switch {
	case length > maxPacketBytes:
		return errors.New("the peer sent a packet that is too long")
	case word&compressedBit == 0:
		r.plain = length
		return nil
	case r.compressed == nil:
		r.compressed = make([]byte, maxPacketBytes)
	}
	if _, err := io.ReadFull(r.Conn, r.compressed[:length]); err != nil {
		return err
	}
	if r.buffer, err = decoder().DecodeAll(r.compressed[:length], r.buffer[:0]); err == nil {
		r.unread = r.buffer
	}
	return err
}
