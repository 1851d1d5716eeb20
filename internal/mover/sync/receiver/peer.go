package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// maxConnections bounds what strangers can take, each until its handshake times out.
	maxConnections = 128
	// answerWithin is how long a sender has to show that it is still there when another comes.
	answerWithin = 3 * time.Second
)

// peer is the receiver's side of one session.
type peer struct {
	session  *link.Session
	hello    link.Hello
	live     bool
	excludes *exclude.Set
	client   rsync.Client

	offered   bool
	lastBegan time.Time
	// behind is the time of the oldest change that it has offered, by the receiver's clock.
	behind time.Time
	// copiedFirst means that a first copy has left something to an ordinary pass.
	copiedFirst bool
	// done means that it has been told that it needs no pass.
	done bool
	// caughtUp means that a full pass has been tried, so that small ones make sense.
	caughtUp bool
	// relisted means that the last listing would have tripped a guard, and another was asked for to be sure.
	relisted bool
	// rounds counts the copies of an only pass that is not complete yet, and firstRound is when that began.
	rounds     int
	firstRound time.Time
}

func (r *Receiver) listen(ctx context.Context, listener net.Listener, credentials link.Credentials) {
	listener = netutil.LimitListener(listener, maxConnections)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(100 * time.Millisecond) // Descriptors may have run out.
			continue
		}
		go func() {
			session, err := credentials.Accept(ctx, conn, r.record.Count)
			if err == nil {
				r.admit(session)
			} else if !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && ctx.Err() == nil { // Not a health check.
				r.record.Warn(moverapi.Warning{Kind: moverapi.WarningPeerRefused, Message: fmt.Sprintf("no TLS with %s: %v", conn.RemoteAddr(), err)})
			}
		}()
	}
}

// Attach takes a sender in this process, which needs no TLS.
func (r *Receiver) Attach(ctx context.Context, conn net.Conn) {
	if session, err := link.NewSession(ctx, conn, false, r.record.Count); err == nil {
		r.admit(session)
	}
}

// admit exchanges hellos, and hands the session to the loop in place of one that is dead.
func (r *Receiver) admit(session *link.Session) {
	own := r.hello
	own.Copy, own.Device = r.record.Status().Copy, r.spec.StateDir != ""
	hello, err := session.ReceiveHello()
	if err == nil {
		err = passes.CheckModes(hello.Device, own.Device)
	}
	if err == nil {
		err = r.replaceCurrent(session, hello.Run)
	}
	if err != nil {
		own.Refused = passes.ProblemOf(err)
		r.record.Warn(moverapi.Warning{Kind: moverapi.WarningPeerRefused, Message: own.Refused.Message})
		time.AfterFunc(time.Second, func() { session.Close(err) })
	}
	if session.Send(link.Message{Hello: &own}) != nil || err != nil {
		return
	}
	session.Limit(own.BandwidthLimit)
	select {
	case r.arrivals <- &peer{session: session, hello: hello, live: link.Live(own, hello), excludes: exclude.New(own.Patterns(), hello.Patterns())}:
	case <-session.Context.Done():
	}
}

func (r *Receiver) replaceCurrent(session *link.Session, run string) error {
	current := &r.current
	current.Lock()
	defer current.Unlock()
	if current.session != nil {
		// Two senders taking turns would each undo the other's work.
		if current.run != run && current.session.Err() == nil && current.session.Alive(answerWithin) {
			return failure.New(moverapi.ReasonTargetBusy, "another sender is connected to the receiver")
		}
		current.session.Close(errors.New("the sender has connected again"))
	}
	current.session, current.run = session, run
	return nil
}

// newClient settles how rsync is run for a peer.
func (r *Receiver) newClient(p *peer) rsync.Client {
	v := r.volume
	return rsync.Client{
		Dir: v.path, TempDir: statePath(tempName), PartialDir: v.state.Path(partialName),
		Lock: v.lock, Nanoseconds: v.nanoseconds, Excludes: p.excludes.Patterns(), Connect: p.session.OpenRsync,
		StallAfter: cmp.Or(r.spec.StallAfter, moverapi.DefaultStallAfter),
		Options: rsync.Options{
			Owners: v.identity.anyone, Groups: v.identity.regroups && p.hello.Groups,
			Xattrs: v.xattrs && r.rsync.Xattrs && p.hello.Xattrs, ACLs: v.acls && r.rsync.ACLs && p.hello.ACLs,
		},
	}
}
