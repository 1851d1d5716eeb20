package rsync

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/rsync/shell"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Client says where the receiver's rsync writes, and how it reaches the sender's.
type Client struct {
	// TempDir is relative to Dir, and the others are absolute.
	Dir, TempDir, PartialDir string
	// InPlace writes each file under its own name, and uses neither of those two.
	InPlace bool
	// Beside writes each file under another name in its own directory, and uses neither too. It is for another filesystem.
	Beside bool
	// Bases make Dir a stage, which is written InPlace. Every name is copied, whatever its size and time,
	// and takes what blocks it can from the first of these directories that has it. The first contains the others.
	Bases []string
	// BlockBytes is a result of BlockBytesFor.
	BlockBytes int64
	// ListFirst has a whole tree listed before the first file is copied, which takes memory for every name.
	//
	// Otherwise rsync waits for good if it keeps hard links and cannot make one of a file's names, as when
	// the target has a directory there: it counts the other names as in progress, and never ends their list.
	ListFirst bool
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
	args := append(c.Options.args(c.Excludes), "--rsh='"+strings.ReplaceAll(self, "'", "''")+"' "+shell.Command)
	switch {
	case len(c.Bases) > 0:
		// Checking the sender's names takes the square of their number, and the stage's are checked as they leave it.
		args = append(args, "--inplace", "--ignore-times", "--trust-sender")
		for _, base := range c.Bases {
			args = append(args, "--copy-dest="+base)
		}
	case c.InPlace:
		args = append(args, "--inplace")
	case !c.Beside:
		args = append(args, "--temp-dir="+c.TempDir, "--partial-dir="+c.PartialDir)
	}
	if c.BlockBytes > 0 {
		args = append(args, fmt.Sprint("--block-size=", c.BlockBytes))
	}
	if c.ListFirst {
		args = append(args, "--no-inc-recursive")
	}
	if c.Nanoseconds {
		args = append(args, "--modify-window=-1")
	}
	if !c.Options.Owners {
		args = append(args, "--no-super")
	}
	return append(args, "source:./", "./")
}

// BlockBytesFor is the size of the blocks by which to compare a file, or zero to leave that to rsync.
// It would take the root of the file's size, and so send 46 KiB for each page of a 2 GiB database.
func BlockBytesFor(size int64) int64 {
	// The sender keeps about 45 bytes for each block, and rsync takes none longer than most.
	const page, most, maxBlocks = 4 << 10, 128 << 10, 512 << 10
	if size < page*page {
		return 0
	}
	block := int64(page)
	for block < most && size > block*maxBlocks {
		block *= 2
	}
	return block
}

// PullRoot copies only the attributes of the root, which otherwise come with any path.
func (p *Program) PullRoot(ctx context.Context, c Client) (Report, error) {
	c.Excludes = append(slices.Clip(c.Excludes), "/*")
	return p.Pull(ctx, c, []string{""})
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
	allowed := access{write: c.Dir}
	if len(c.Bases) > 0 {
		allowed.read = c.Bases[0]
	}
	t.proc, err = p.start(cmd, allowed)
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
