package link

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/time/rate"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// HandshakeTimeout bounds each step up to the Hello.
	HandshakeTimeout = 10 * time.Second
	// A peer that has not answered a ping within patience is gone.
	pingEvery = 10 * time.Second
	patience  = 30 * time.Second
	// A stream's window is memory that the receiver fills whenever the link is faster than its disk.
	// Within these bounds, it is what gigabit takes for two round trips, as it is renewed only when half is used.
	minWindow, maxWindow = 512 << 10, 8 << 20
	gigabit              = 125 << 20

	maxFrameBytes = 256 << 10
	jsonFrame     = 'J'
	entriesFrame  = 'E'
)

// Session is one connection.
type Session struct {
	// Context ends with the session, and its cause says why.
	Context context.Context
	// Messages are the peer's. The channel is closed after the last.
	Messages <-chan Message

	cancel  context.CancelCauseFunc
	mux     *yamux.Session
	control net.Conn
	sender  bool
	count   func(int)
	limiter *rate.Limiter
	// gauge is nil within one process, and packs says that the peer knows Message.Packed.
	gauge *gauge
	packs bool
}

// NewSession takes over a pipe within one process. It tells count of the bytes that go from the sender to the receiver.
func NewSession(ctx context.Context, conn net.Conn, sender bool, count func(int)) (*Session, error) {
	return newSession(ctx, conn, 0, sender, count)
}

// newSession takes a roundTrip that is rather too long than too short.
func newSession(ctx context.Context, conn net.Conn, roundTrip time.Duration, sender bool, count func(int)) (*Session, error) {
	config := yamux.DefaultConfig()
	window := min(max(2*roundTrip.Seconds()*gigabit, minWindow), maxWindow)
	config.AcceptBacklog, config.MaxStreamWindowSize, config.LogOutput = 8, uint32(window), io.Discard
	config.KeepAliveInterval, config.ConnectionWriteTimeout = pingEvery, patience
	s := &Session{sender: sender, count: count, limiter: rate.NewLimiter(rate.Inf, 0)}
	if roundTrip > 0 {
		s.gauge = &gauge{Conn: conn}
		conn = s.gauge
	}
	role := yamux.Client
	if sender {
		role = yamux.Server
	}
	var err error
	if s.mux, err = role(conn, config); err != nil {
		_ = conn.Close()
		return nil, err
	}
	s.Context, s.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(s.Context, func() { _ = s.mux.Close() })
	timeout := time.AfterFunc(HandshakeTimeout, func() { s.Close(errors.New("the peer is silent")) })
	defer timeout.Stop()
	if s.control, err = s.stream(); err != nil {
		return nil, s.Fail(err)
	}
	messages := make(chan Message, 4)
	s.Messages = messages
	go s.read(messages)
	go func() {
		// The reader may be waiting for its messages to be taken.
		<-s.mux.CloseChan()
		time.AfterFunc(time.Second, func() { s.Close(io.EOF) })
	}()
	return s, nil
}

func (s *Session) read(messages chan<- Message) {
	defer close(messages)
	for {
		m, err := readFrame(s.control)
		if err != nil {
			s.Close(err)
			return
		}
		select {
		case messages <- m:
		case <-s.Context.Done():
			return
		}
	}
}

// Fail ends the session, and returns the first reason that it was given.
func (s *Session) Fail(why error) error {
	if failure.ReasonOf(why) == "" {
		why = failure.New(moverapi.ReasonNetwork, "the connection was lost: %w", why)
	}
	s.cancel(why)
	return s.Err()
}

// Close is Fail for a caller that has no use for the reason.
func (s *Session) Close(why error) { _ = s.Fail(why) }

// Err says why the session ended, or is nil.
func (s *Session) Err() error { return context.Cause(s.Context) }

// Violation ends a session whose peer has broken the protocol.
func (s *Session) Violation(format string, args ...any) error {
	return s.Fail(failure.New(moverapi.ReasonIncompatiblePeer, "the peer broke the protocol: "+format, args...))
}

// Alive reports whether the peer answers within a time.
func (s *Session) Alive(within time.Duration) bool {
	answer := make(chan error, 1)
	go func() { _, err := s.mux.Ping(); answer <- err }()
	select {
	case err := <-answer:
		return err == nil
	case <-time.After(within):
		return false
	}
}

// Send is for one goroutine at a time. An error has ended the session.
func (s *Session) Send(m Message) error {
	if err := writeFrame(s.control, m); err != nil {
		return s.Fail(err)
	}
	return nil
}

// Receive waits for the next message.
func (s *Session) Receive() (Message, error) {
	if m, ok := <-s.Messages; ok {
		return m, nil
	}
	return Message{}, s.Err()
}

// ReceiveHello waits a short while for the peer's first message, and checks it.
func (s *Session) ReceiveHello() (Hello, error) {
	timeout := time.AfterFunc(HandshakeTimeout, func() { s.Close(errors.New("the peer is silent")) })
	defer timeout.Stop()
	m, err := s.Receive()
	switch {
	case err != nil:
		return Hello{}, err
	case m.Hello == nil:
		return Hello{}, s.Violation("it did not say hello")
	case m.Hello.Version != Version && m.Hello.Refused == nil:
		return Hello{}, failure.New(moverapi.ReasonIncompatiblePeer, "one side speaks protocol %d and the other %d: upgrade the older", m.Hello.Version, Version)
	}
	if err := moverapi.ValidateExcludes(m.Hello.Patterns()); err != nil {
		return Hello{}, s.Violation("%w", err)
	}
	s.packs = m.Hello.Packs && s.gauge != nil
	return *m.Hello, nil
}

// Limit keeps the bytes from the sender to the lowest rate that is not zero.
func (s *Session) Limit(rates ...int64) {
	for _, r := range rates {
		if r > 0 && rate.Limit(r) < s.limiter.Limit() {
			s.limiter.SetBurst(int(min(max(r/10, 1), 1<<20)))
			s.limiter.SetLimit(rate.Limit(r))
		}
	}
}

func writeFrame(w io.Writer, m Message) (err error) {
	kind, body := byte(entriesFrame), m.Entries
	if body == nil {
		kind = jsonFrame
		if body, err = json.Marshal(m); err != nil {
			return err
		}
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...))
	return err
}

func readFrame(r io.Reader) (Message, error) {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Message{}, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxFrameBytes || header[0] != jsonFrame && header[0] != entriesFrame {
		return Message{}, failure.New(moverapi.ReasonIncompatiblePeer, "the peer sent a frame of kind %q and %d bytes", header[0], length)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return Message{}, fmt.Errorf("reading a message: %w", err)
	}
	if header[0] == entriesFrame {
		return Message{Entries: body}, nil
	}
	var m Message
	if err := json.Unmarshal(body, &m); err != nil {
		return Message{}, failure.New(moverapi.ReasonIncompatiblePeer, "the peer sent a malformed message: %w", err)
	}
	return m, nil
}
