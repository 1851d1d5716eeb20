package rsync

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Client says where the receiver's rsync writes, and how it reaches the sender's.
type Client struct {
	// TempDir is relative to Dir, and the others are absolute.
	Dir, TempDir, PartialDir string
	// InPlace writes each file under its own name, and uses neither of those two.
	InPlace bool
	// Lock stays taken by rsync, should that outlive the mover.
	Lock *os.File
	// Nanoseconds means that the filesystem's times are that precise.
	Nanoseconds bool
	Excludes    []string
	// StallAfter is how long a transfer may get nowhere.
	StallAfter time.Duration
	Options    Options
	// Connect opens a stream to a server.
	Connect func(Options) (net.Conn, error)
}

// args are the command line, in which self is the mover's executable.
func (c Client) args(self string) []string {
	args := append(c.Options.args(c.Excludes), "--rsh='"+strings.ReplaceAll(self, "'", "''")+"' "+ShellCommand)
	if c.InPlace {
		args = append(args, "--inplace")
	} else {
		args = append(args, "--temp-dir="+c.TempDir, "--partial-dir="+c.PartialDir)
	}
	if c.Nanoseconds {
		args = append(args, "--modify-window=-1")
	}
	if !c.Options.Owners {
		args = append(args, "--no-super")
	}
	return append(args, "source:./", "./")
}

// Pull copies the paths, or the whole tree if there are none. When it returns,
// nothing is left that could write. The error is only about starting.
func (p *Program) Pull(ctx context.Context, c Client, paths []string) (Report, error) {
	c.Options.Listed = len(paths) > 0
	t := &transfer{stall: stallDetector{after: c.StallAfter}}
	if err := t.start(p, c, paths); err != nil {
		t.stop()
		return Report{}, fmt.Errorf("starting rsync: %w", t.output.explain(err))
	}
	stalled := t.wait(ctx)
	t.stop()
	if stalled {
		return Report{Reason: moverapi.ReasonTransferFailed, Message: fmt.Sprintf(
			"rsync made no progress for %s, and was stopped; if the source is that slow, raise --stall-after", c.StallAfter)}, nil
	}
	return t.output.report(t.proc.err), nil
}

// transfer is one run of a client.
type transfer struct {
	proc   *process
	shell  *shellEnds
	stream net.Conn
	output output
	stall  stallDetector
}

func (t *transfer) start(p *Program, c Client, paths []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	socket, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	var names strings.Builder
	for _, path := range paths {
		// The prefix has the root's attributes copied too, and keeps a name from being a comment.
		names.WriteString("./" + path + "\x00")
	}
	cmd := p.command(c.Dir, c.args(self))
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = strings.NewReader(names.String()), &t.output, []*os.File{theirs, c.Lock}
	t.proc, err = p.start(cmd, access{write: c.Dir})
	_ = theirs.Close()
	if err != nil {
		return err
	}
	if t.shell, err = awaitShell(socket); err != nil {
		return err
	}
	c.Options.Abilities = t.shell.abilities
	if t.stream, err = c.Connect(c.Options); err != nil {
		return err
	}
	go func() { pump(t.stream, t.shell.fromClient); _ = t.stream.Close() }()
	go func() { pump(t.shell.toClient, counted{t.stream, &t.stall.received}); _ = t.shell.toClient.Close() }()
	return nil
}

// wait returns when rsync or ctx has ended, or the transfer has stalled.
func (t *transfer) wait(ctx context.Context) (stalled bool) {
	for looks := time.Tick(t.stall.after / stallLooks); !stalled; {
		select {
		case <-t.proc.done:
			return false
		case <-ctx.Done():
			return false
		case <-looks:
			stalled = t.stall.look(t.proc.activity())
		}
	}
	return true
}

// stop ends as much as start has got to.
func (t *transfer) stop() {
	if t.stream != nil {
		hangUp(t.stream)
	}
	if t.shell != nil {
		_, _ = t.shell.toClient.Close(), t.shell.fromClient.Close()
	}
	if t.proc != nil {
		t.proc.stop()
	}
}
