package origin

import (
	"bytes"
	"net"
	"time"
)

// delayingListener gives each connection a round trip, and one more for TCP's
// handshake. All of the delay is on the way to the server. A client cannot tell
// that from half each way, and a download then needs no further copy. TCP's own
// window and slow start are not imitated.
type delayingListener struct {
	net.Listener
	roundTrip time.Duration
}

func (l delayingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	late, feed := net.Pipe()
	go forwardLate(feed, conn, l.roundTrip)
	return delayedConn{conn, late}, nil
}

// forwardLate copies until either side is closed.
func forwardLate(to, from net.Conn, roundTrip time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 256)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // Only closing the connection fails it, which ends the reads too.
		}
	}()
	defer close(underWay)
	buf := make([]byte, 32<<10)
	for delay := 2 * roundTrip; ; delay = roundTrip {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		underWay <- packet{bytes.Clone(buf[:n]), time.Now().Add(delay)}
	}
}

// delayedConn reads from late, and writes straight to the connection.
type delayedConn struct {
	net.Conn
	late net.Conn
}

func (c delayedConn) Read(p []byte) (int, error) { return c.late.Read(p) }

func (c delayedConn) SetReadDeadline(t time.Time) error { return c.late.SetReadDeadline(t) }

func (c delayedConn) SetDeadline(t time.Time) error {
	if err := c.late.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

func (c delayedConn) Close() error {
	_ = c.late.Close() // It cannot fail.
	return c.Conn.Close()
}
