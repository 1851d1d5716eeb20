package peers

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// burstBytes is the most that a link passes on at once.
const burstBytes = 64 << 10

// A Link leads to one server, and caps what that sends over all connections together.
type Link struct {
	listener net.Listener
	limiter  *rate.Limiter
	stop     func()
	cut      atomic.Bool
	sent     atomic.Int64
}

// NewLink listens on a free port of the loopback address. A rate of zero is no cap.
func NewLink(server string, bytesPerSecond int64) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Link{listener: listener, limiter: rate.NewLimiter(rate.Inf, burstBytes), stop: stop}
	if bytesPerSecond > 0 {
		l.SetRate(bytesPerSecond)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(ctx, conn, server)
		}
	}()
	return l, nil
}

// Address is where clients reach the server.
func (l *Link) Address() string { return l.listener.Addr().String() }

// SetRate changes the cap.
func (l *Link) SetRate(bytesPerSecond int64) { l.limiter.SetLimit(rate.Limit(bytesPerSecond)) }

// Cut drops all that the server sends from now on, and closes nothing, as a NetworkPolicy or a lost node does.
func (l *Link) Cut() { l.cut.Store(true) }

// Sent is how many bytes the server has got through.
func (l *Link) Sent() int64 { return l.sent.Load() }

// Close drops every connection.
func (l *Link) Close() {
	l.stop()
	_ = l.listener.Close()
}

func (l *Link) carry(ctx context.Context, client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	if l.cut.Load() {
		_, _ = io.Copy(io.Discard, client)
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	// A large buffer here would let a sender run ahead of the cap.
	_ = server.(*net.TCPConn).SetReadBuffer(4 * burstBytes)
	go func() {
		defer end()
		_, _ = io.Copy(server, client)
	}()
	for buffer := make([]byte, burstBytes); ; {
		n, err := server.Read(buffer)
		if l.cut.Load() {
			<-ctx.Done()
		}
		if err != nil || l.limiter.WaitN(ctx, n) != nil {
			return
		}
		if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
		l.sent.Add(int64(n))
	}
}
