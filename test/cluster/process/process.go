// Package process runs the programs of a local cluster: each has a log file and
// ports of its own, and none outlives the program that started it.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// startTimeout is generous, as a loaded machine may start several clusters at once.
	startTimeout = 3 * time.Minute
	stopTimeout  = 20 * time.Second
	tailLines    = 20
	tailBytes    = 16 << 10
)

// Spec says what to run.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Only GORACE is inherited, so that no kubeconfig,
	// proxy or credential of the user's can lead the program elsewhere.
	Env []string
	// Dir is the working directory, by default ours.
	Dir string
	// LogPath takes both output streams. It is appended to, and so spans restarts.
	LogPath string
}

// Process is one run of a program.
type Process struct {
	spec     Spec
	cmd      *exec.Cmd
	stopping atomic.Bool
	done     chan struct{}
	crash    error // Set before done is closed.
}

// Start runs the program in the background.
func Start(spec Spec) (*Process, error) {
	log, err := OpenLog(spec.LogPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Path, spec.Args...) //nolint:gosec // Running the caller's program is the job.
	cmd.Env = append([]string{}, spec.Env...)
	if options, ok := os.LookupEnv("GORACE"); ok {
		cmd.Env = append(cmd.Env, "GORACE="+options)
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, log, log
	endGroup, err := startGuarded(cmd)
	if err != nil {
		return nil, err
	}

	p := &Process{spec: spec, cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // ProcessState has the result.
		if !p.stopping.Load() {
			p.crash = p.withLog(fmt.Errorf("ended by itself (%s)", cmd.ProcessState))
		}
		endGroup()
	}()
	return p, nil
}

// WaitReady polls until ready returns nil. It gives up as soon as the program
// ends, and its error then shows the end of the log.
func (p *Process) WaitReady(ctx context.Context, ready func(context.Context) error) error {
	pollCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.done:
			cancel()
		case <-pollCtx.Done():
		}
	}()
	err := Poll(pollCtx, startTimeout, ready)
	switch {
	case p.Err() != nil:
		return p.Err()
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return p.withLog(fmt.Errorf("did not become ready: %w", err))
}

// Terminate asks the program to end, and does not wait.
func (p *Process) Terminate() {
	p.stopping.Store(true)
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
}

// Signal is for one that does not end the program.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// ExitCode is as a container runtime reports it: after a signal, 128 plus its number.
func (p *Process) ExitCode() (code int, ended bool) {
	select {
	case <-p.done:
	default:
		return 0, false
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), true
	}
	return p.cmd.ProcessState.ExitCode(), true
}

// Stop asks the program to end, kills it if it takes long, and waits until it is gone.
func (p *Process) Stop() {
	p.Terminate()
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		p.Kill()
	}
}

// Kill ends the program as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	p.stopping.Store(true)
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// Err is not nil if the program has ended without Stop or Kill.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.crash
	default:
		return nil
	}
}

func (p *Process) withLog(err error) error {
	return fmt.Errorf("%s %w\nThe end of %s:\n%s", filepath.Base(p.spec.Path), err, p.spec.LogPath, Tail(p.spec.LogPath))
}

// OpenLog opens a log file for appending, and makes its directory.
func OpenLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// Tail returns the last lines of a log, or the reason why it cannot.
func Tail(path string) string {
	f, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err.Error()
	}
	defer func() { _ = f.Close() }()
	_, _ = f.Seek(-tailBytes, io.SeekEnd) // This fails on a short file, which is then read whole.
	data, err := io.ReadAll(f)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimRight(string(data), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

// RequireBinaries names every program that dir lacks, and the command that builds them.
func RequireBinaries(dir string, names ...string) error {
	var targets []string
	for _, name := range names {
		_, err := os.Stat(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			targets = append(targets, "bin/"+name)
		} else if err != nil {
			return err
		}
	}
	if len(targets) > 0 {
		return fmt.Errorf("programs are missing from %s; build them with: make %s", dir, strings.Join(targets, " "))
	}
	return nil
}
