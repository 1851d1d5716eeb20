package link

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"net"
	"sync"
)

const (
	readAhead = 64 << 10
	// In yamux's frame header, the second byte is the type and the last four are the length of the data.
	headerBytes = 12
	dataFrame   = 0
)

// wire lies under TLS, which by itself makes a system call, and wakes the peer,
// for every record of 16 KiB.
type wire struct {
	net.Conn
	in *bufio.Reader

	mu        sync.Mutex
	gathering bool
	gathered  []byte
}

func newWire(conn net.Conn) *wire { return &wire{Conn: conn, in: bufio.NewReaderSize(conn, readAhead)} }

func (w *wire) Read(p []byte) (int, error) { return w.in.Read(p) }

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.gathering {
		return w.Conn.Write(p)
	}
	w.gathered = append(w.gathered, p...)
	return len(p), nil
}

func (w *wire) gather() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gathering = true
}

func (w *wire) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.Conn.Write(w.gathered)
	w.gathering, w.gathered = false, w.gathered[:0]
	return err
}

// framed lies over TLS, and puts each of yamux's frames on the wire in one piece.
type framed struct {
	*tls.Conn
	wire *wire
	// owed is how much of a frame's data is still to come.
	owed int
}

func (f *framed) Write(p []byte) (int, error) {
	if f.owed > 0 {
		f.owed = max(f.owed-len(p), 0)
	} else if len(p) == headerBytes && p[1] == dataFrame {
		f.owed = int(binary.BigEndian.Uint32(p[headerBytes-4:]))
	}
	f.wire.gather()
	n, err := f.Conn.Write(p)
	if err != nil || f.owed > 0 {
		return n, err
	}
	return n, f.wire.flush()
}
