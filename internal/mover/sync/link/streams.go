package link

import (
	"context"
	"net"

	"kubestow.io/kubestow/internal/mover/sync/rsync"
)

func (s *Session) stream() (net.Conn, error) {
	get := s.mux.OpenStream
	if s.sender {
		get = s.mux.AcceptStream
	}
	stream, err := get()
	if err != nil {
		return nil, err
	}
	return metered{stream, s}, nil
}

// Open is the receiver's end of a further stream, whose purpose says what it is for.
func (s *Session) Open(purpose Message) (net.Conn, error) {
	purpose.Packed = s.packs
	stream, err := s.stream()
	if err == nil {
		err = writeFrame(stream, purpose)
	}
	if err != nil {
		return nil, s.Fail(err)
	}
	if purpose.Packed {
		return &unpacker{Conn: stream}, nil
	}
	return stream, nil
}

// Accept is the sender's end.
func (s *Session) Accept() (stream net.Conn, purpose Message, err error) {
	if stream, err = s.stream(); err != nil {
		return nil, Message{}, err
	}
	if purpose, err = readFrame(stream); err != nil {
		return nil, Message{}, s.Fail(err)
	}
	if purpose.Packed {
		stream = &packer{Conn: stream, slow: s.slow}
	}
	return stream, purpose, nil
}

// OpenRsync is the receiver's end of a transfer.
func (s *Session) OpenRsync(options rsync.Options) (net.Conn, error) {
	return s.Open(Message{Rsync: &options})
}

// metered counts and paces a stream. Pacing the connection would delay the pings.
type metered struct {
	net.Conn
	session *Session
}

func (m metered) portion(p []byte) []byte {
	if burst := m.session.limiter.Burst(); burst > 0 {
		return p[:min(len(p), burst)]
	}
	return p
}

func (m metered) pay(n int) error {
	m.session.count(n)
	return m.session.limiter.WaitN(context.WithoutCancel(m.session.Context), min(n, m.session.limiter.Burst()))
}

func (m metered) Read(p []byte) (int, error) {
	if m.session.sender {
		return m.Conn.Read(p)
	}
	n, err := m.Conn.Read(m.portion(p))
	if err != nil {
		return n, err
	}
	return n, m.pay(n)
}

func (m metered) Write(p []byte) (written int, err error) {
	if !m.session.sender {
		return m.Conn.Write(p)
	}
	for written < len(p) && err == nil {
		var n int
		if n, err = m.Conn.Write(m.portion(p[written:])); err == nil {
			err = m.pay(n)
		}
		written += n
	}
	return written, err
}
