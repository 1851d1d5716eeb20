package link

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/peercert"
)

type countedConn struct {
	net.Conn
	writes atomic.Int64
}

func (c *countedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestAFrameIsOneWrite(t *testing.T) {
	ca, err := peercert.NewAuthority("test", 0)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := ca.Issue(peercert.Request{Hosts: []string{"receiver"}})
	if err != nil {
		t.Fatal(err)
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		t.Fatal(err)
	}
	near, far := net.Pipe()
	defer func() { _, _ = near.Close(), far.Close() }()
	_ = far.SetDeadline(time.Now().Add(time.Minute))
	counted := &countedConn{Conn: near}
	w := newWire(counted)
	writer := &framed{Conn: tls.Client(w, &tls.Config{InsecureSkipVerify: true}), wire: w}
	reader := tls.Server(newWire(far), &tls.Config{Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true})
	go func() { _ = reader.Handshake() }()
	if err := writer.Handshake(); err != nil {
		t.Fatal(err)
	}

	announce12 := []byte{0, dataFrame, 0, 0, 0, 0, 0, 1, 0, 0, 0, 12}
	for name, pieces := range map[string][][]byte{
		"many records":                  {{0, dataFrame, 0, 0, 0, 0, 0, 1, 0, 2, 0, 0}, make([]byte, 2<<16)},
		"data that looks like a header": {announce12, announce12},
		"a ping, which has no data":     {{0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7}},
	} {
		before, want := counted.writes.Load(), bytes.Join(pieces, nil)
		written := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < len(pieces) && err == nil; i++ {
				_, err = writer.Write(pieces[i])
			}
			written <- err
		}()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(reader, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s: did not arrive: %v", name, err)
		}
		if err := <-written; err != nil || counted.writes.Load()-before != 1 {
			t.Errorf("%s: took %d writes: %v", name, counted.writes.Load()-before, err)
		}
	}
}
