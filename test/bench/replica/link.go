package replica

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// The link between two regions.
const (
	roundTrip      = 30 * time.Millisecond
	bytesPerSecond = 100e6 / 8
	// queueBytes is about what waits at the link's near end before the writer has to.
	queueBytes  = 128 << 10
	packetBytes = 16 << 10
)

// A link is a proxy on loopback with a round trip and a rate. It has no TCP window of
// its own, and loses nothing. Its connections share the rate of each direction.
type link struct {
	listener net.Listener
	// bytes have gone in either direction.
	bytes    atomic.Int64
	up, down direction
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

type direction struct {
	mu sync.Mutex
	// free is when all that has been taken will have left.
	free time.Time
}

// take returns when the last of so many bytes leaves.
func (d *direction) take(bytes int) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); d.free.Before(now) {
		d.free = now
	}
	d.free = d.free.Add(timeFor(bytes))
	return d.free
}

func timeFor(bytes int) time.Duration {
	return time.Duration(float64(bytes) / bytesPerSecond * float64(time.Second))
}

// newLink leads to the address that far gives for each connection.
func newLink(ctx context.Context, far func() string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{listener: listener}
	ctx, l.cancel = context.WithCancel(ctx)
	l.running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.running.Go(func() { l.connect(ctx, near.(*net.TCPConn), far()) })
		}
	})
	return l, nil
}

func (l *link) address() string { return l.listener.Addr().String() }

func (l *link) close() {
	_ = l.listener.Close()
	l.cancel()
	l.running.Wait()
}

func (l *link) connect(ctx context.Context, near *net.TCPConn, address string) {
	defer func() { _ = near.Close() }()
	time.Sleep(roundTrip) // TCP's handshake.
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	far := conn.(*net.TCPConn)
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	var both sync.WaitGroup
	both.Go(func() { l.carry(far, near, &l.up, hangUp) })
	both.Go(func() { l.carry(near, far, &l.down, hangUp) })
	both.Wait()
}

func (l *link) carry(to, from *net.TCPConn, way *direction, hangUp func()) {
	type packet struct {
		data    []byte
		arrives time.Time
	}
	_ = from.SetReadBuffer(queueBytes) // A larger one would only push back later.
	// There is room for a round trip of small packets, so only a reader that does not read fills it.
	underWay := make(chan packet, 1024)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, packetBytes); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			l.bytes.Add(int64(n))
			leaves := way.take(n)
			underWay <- packet{append([]byte(nil), buffer[:n]...), leaves.Add(roundTrip / 2)}
			time.Sleep(time.Until(leaves) - timeFor(queueBytes))
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.arrives))
		if _, err := to.Write(p.data); err != nil {
			hangUp()
		}
	}
	_ = to.CloseWrite() // The other side may have gone first.
}
