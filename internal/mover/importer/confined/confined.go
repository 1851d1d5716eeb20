// Package confined runs one of the system's programs on data that is not trusted.
// The program gets no environment and bounded memory, and ends with the mover.
// Where the kernel has Landlock, it can open only the files that it is handed.
package confined

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// The names by which a program opens a Command's files.
const (
	InputPath  = "/dev/fd/3"
	OutputPath = "/dev/fd/4"
)

const (
	maxMessageBytes = 400
	probeMemory     = 1 << 30
	probeTimeout    = time.Minute
)

// A Program is installed, and has been seen to run.
type Program struct{ name, path string }

// A Command is one run of a Program.
type Command struct {
	Args   []string
	Stdin  io.Reader
	Stdout io.Writer
	// Input may be read, and Output written too. Either may be nil.
	Input, Output *os.File
	// Memory is the most bytes that it may allocate.
	Memory uint64
}

// A Refusal is a program's own report that it failed.
type Refusal struct {
	// Message is the start of what it wrote to standard error, on one line.
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Find looks in PATH for a program that answers to --version.
func Find(name string) (*Program, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("%s is not in PATH", name)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	p := &Program{name: name, path: path}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	if err := p.Run(ctx, Command{Args: []string{"--version"}, Memory: probeMemory}); err != nil {
		return nil, fmt.Errorf("%s does not run: %v", path, err) //nolint:errorlint // A system error here is not the target's.
	}
	return p, nil
}

// Run returns once the program has ended. If ctx ends first, the error is its cause.
func (p *Program) Run(ctx context.Context, c Command) error {
	var stderr message
	cmd := exec.CommandContext(ctx, p.path, c.Args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"LC_ALL=C"}, processAttributes()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, &stderr
	cmd.ExtraFiles = []*os.File{c.Input, c.Output}
	done := make(chan error)
	go func() {
		// The child inherits this thread's confinement. Never unlocked, the thread ends with the goroutine.
		runtime.LockOSThread()
		// An old kernel cannot, so callers must not rely on this alone.
		_ = confineThread(p.path, c)
		if err := cmd.Start(); err != nil {
			done <- err
			return
		}
		limitMemory(cmd.Process.Pid, c.Memory)
		done <- cmd.Wait()
	}()
	err := <-done
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case !ran:
		return err
	case exit.Exited():
		return &Refusal{strings.TrimSpace(fmt.Sprintf("%s (%s)", &stderr, exit))}
	}
	return fmt.Errorf("%s was ended, perhaps for lack of memory (%w) %s", p.name, exit, &stderr)
}

// A message keeps the start of what is written to it.
type message struct{ text []byte }

func (m *message) Write(p []byte) (int, error) {
	m.text = append(m.text, p[:min(len(p), maxMessageBytes-len(m.text))]...)
	return len(p), nil
}

// String leaves only printable ASCII, as a program may quote its input.
func (m *message) String() string {
	return strings.Join(strings.FieldsFunc(string(m.text), func(r rune) bool { return r <= ' ' || r > '~' }), " ")
}
