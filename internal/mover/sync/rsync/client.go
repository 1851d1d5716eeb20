package rsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/rsync/shell"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Target is where a client writes. TempDir is relative to Dir, and the others are absolute.
type Target struct {
	Dir, TempDir, PartialDir string
	// InPlace writes each file under its own name, and uses neither of those two.
	InPlace bool
	// Lock stays held by rsync, should that outlive the mover.
	Lock *os.File
	// Nanoseconds means that the filesystem's times are that precise.
	Nanoseconds bool
	Excludes    []string
	// StallAfter is how long a transfer may get nowhere.
	StallAfter time.Duration
}

// Client is a started rsync. It writes nothing until Greet or Run.
type Client struct {
	proc    *process
	names   io.WriteCloser
	output  output
	totals  totals
	in, out *os.File
	stream  net.Conn
	greet   sync.Once
	stall   stallGuard
}

// StartClient starts rsync, and has connect open a stream to its server.
func (p *Program) StartClient(target Target, options Options, connect func(Options) (net.Conn, error)) (*Client, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append(options.args(target.Excludes), "--rsh='"+strings.ReplaceAll(self, "'", "''")+"' "+shell.Command, "--info=stats1")
	if target.InPlace {
		args = append(args, "--inplace")
	} else {
		args = append(args, "--temp-dir="+target.TempDir, "--partial-dir="+target.PartialDir)
	}
	if target.Nanoseconds {
		args = append(args, "--modify-window=-1")
	}
	if !options.Owners {
		args = append(args, "--no-super")
	}
	socket, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	c := &Client{totals: totals{printed: make(chan struct{})}, stall: stallGuard{after: target.StallAfter}}
	cmd := p.command(target.Dir, append(args, "source:./", "./"))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &c.totals, &c.output, []*os.File{theirs, target.Lock}
	if c.names, err = cmd.StdinPipe(); err == nil {
		c.proc, err = p.start(cmd, access{write: target.Dir})
	}
	_ = theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("starting rsync: %w", err)
	}
	// By what the last client could do, the server starts at the same time as this one.
	if known := p.abilities.Load(); known != nil {
		options.Abilities = *known
		c.stream, _ = connect(options) // It is tried again below.
	}
	abilities, err := c.takeOver(socket)
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("starting rsync: %w: %s", err, c.output.first)
	}
	p.abilities.Store(&abilities)
	if c.stream == nil || abilities != options.Abilities {
		if c.stream != nil {
			hangUp(c.stream)
		}
		options.Abilities = abilities
		if c.stream, err = connect(options); err != nil {
			c.Close()
			return nil, err
		}
	}
	go func() { pump(c.stream, c.out); _ = c.stream.Close() }()
	return c, nil
}

// takeOver receives what the shell sends.
func (c *Client) takeOver(socket *net.UnixConn) (abilities string, err error) {
	_ = socket.SetDeadline(time.Now().Add(time.Minute))
	text, control := make([]byte, 128), make([]byte, syscall.CmsgSpace(2*4))
	n, controlBytes, _, _, err := socket.ReadMsgUnix(text, control)
	if err != nil {
		return "", err
	}
	var fds []int
	if messages, _ := syscall.ParseSocketControlMessage(control[:controlBytes]); len(messages) == 1 {
		fds, _ = syscall.ParseUnixRights(&messages[0])
	}
	if len(fds) != 2 {
		return "", errors.New("its remote shell did not start")
	}
	err = errors.Join(syscall.SetNonblock(fds[0], true), syscall.SetNonblock(fds[1], true))
	c.out, c.in = os.NewFile(uintptr(fds[0]), "from rsync"), os.NewFile(uintptr(fds[1]), "to rsync")
	return strings.TrimSpace(string(text[:n])), err
}

// Greet lets the server be heard, which takes the handshake out of Run. From
// here on a server that breaks the protocol can make the client write.
func (c *Client) Greet() {
	c.greet.Do(func() { go func() { pump(c.in, counted{c.stream, &c.stall.received}); _ = c.in.Close() }() })
}

// Run copies the paths, or the whole tree unless Options.Listed, and closes the client.
func (c *Client) Run(ctx context.Context, paths []string) Report {
	c.Greet()
	go func() {
		var list []byte
		for _, path := range paths {
			// The prefix has the root's attributes copied too, and keeps a name from being a comment.
			list = append(append(append(list, "./"...), path...), 0)
		}
		_, _ = c.names.Write(list) // If rsync has ended, it has said why.
		_ = c.names.Close()
	}()
	return c.finish(ctx)
}

// finish spares the 20 or 40 ms that rsync sleeps after its totals, and which the
// next pass would wait for. If rsync has complained, its exit status is worth the wait.
func (c *Client) finish(ctx context.Context) Report {
	looks := time.Tick(c.stall.after / stallLooks)
	for printed := c.totals.printed; ; {
		select {
		case <-c.proc.done:
		case <-ctx.Done():
		case <-looks:
			if !c.stall.look(c.proc.activity()) {
				continue
			}
			c.Close()
			return Report{Reason: moverapi.ReasonTransferFailed, Message: fmt.Sprintf(
				"rsync made no progress for %s, and was stopped; if the source is that slow, raise --stall-after", c.stall.after)}
		case <-printed:
			if printed = nil; c.output.heard.Load() {
				continue
			}
			c.Discard()
			return c.output.reportCut()
		}
		c.Close()
		return c.output.report(c.proc.err)
	}
}

// Discard is Close for a client with no file to put away. It spares the 400 ms that rsync sleeps on SIGTERM.
func (c *Client) Discard() {
	c.proc.end(syscall.SIGKILL)
	c.Close()
}

// Close returns once the client can write no more.
func (c *Client) Close() {
	if c.stream != nil {
		hangUp(c.stream)
	}
	if c.in != nil {
		_, _ = c.in.Close(), c.out.Close()
	}
	c.proc.stop()
}
