package rsync

import (
	"context"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// pumpBytes is more than a socket contains, so that one read empties it. On a fast
// link, large files arrive about a tenth sooner than with the buffer of io.Copy.
const pumpBytes = 256 << 10

// pumpBuffers keep ten passes a second from making garbage of 5 MiB.
var pumpBuffers = sync.Pool{New: func() any { return new([pumpBytes]byte) }}

// pump copies until either end closes. rsync notices and reports a broken stream itself.
func pump(to io.Writer, from io.Reader) {
	buffer := pumpBuffers.Get().(*[pumpBytes]byte)
	defer pumpBuffers.Put(buffer)
	// The wrappers hide ReadFrom and WriteTo, which would use a small buffer of their own.
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
}

// hangUp also wakes whoever is blocked on the stream.
func hangUp(stream net.Conn) {
	_ = stream.Close()
	_ = stream.SetDeadline(time.Now())
}

// Serve sends dir to the client at the other end of stream, which it closes.
// The client reports how the transfer went: the error is only about starting.
func (p *Program) Serve(ctx context.Context, stream net.Conn, dir string, options Options, excludes []string) error {
	defer hangUp(stream)
	args, err := options.serverArgs(excludes)
	if err != nil {
		return err
	}
	socket, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	cmd := p.command(dir, args)
	cmd.Stdin, cmd.Stdout = theirs, theirs
	proc, err := p.start(cmd, access{read: dir})
	_ = theirs.Close()
	if err != nil {
		return err
	}
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	go func() { pump(stream, socket); ended() }()
	go func() {
		pump(socket, stream)
		// If rsync has gone, its last words are still on their way out.
		_, _ = io.Copy(io.Discard, stream)
		ended()
	}()
	<-ctx.Done()
	hangUp(stream)
	_ = socket.Close()
	// It has nothing to put away, and would sleep for 400 ms on SIGTERM.
	proc.end(syscall.SIGKILL)
	return nil
}
