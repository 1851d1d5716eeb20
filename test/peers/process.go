package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

// process is a stow-mover. A nil one has ended.
type process struct {
	cmd     *exec.Cmd
	logFile string
	ended   chan struct{}
	peak    atomic.Int64
}

// start gives it static credentials, and nothing of the developer's environment.
func start(binary, logFile string, args []string) (*process, error) {
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p := &process{cmd: exec.Command(binary, args...), logFile: logFile, ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = []string{
		"AWS_ACCESS_KEY_ID=test-key", "AWS_SECRET_ACCESS_KEY=test-secret", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	go p.watchMemory()
	return p, nil
}

// watchMemory reads the kernel's own high mark, as the usage of a child would include this process's.
func (p *process) watchMemory() {
	for {
		select {
		case <-p.ended:
			return
		case <-time.After(500 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kib int64
		if _, err := fmt.Sscan(rest, &kib); err == nil {
			p.peak.Store(kib << 10)
		}
	}
}

// PeakBytes is the most resident memory that it has had, on Linux.
func (p *process) PeakBytes() int64 { return p.peak.Load() }

// Log is all that it has printed.
func (p *process) Log() string {
	if p == nil {
		return ""
	}
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// Wait returns an error with the log unless it ends, and succeeds, before ctx does.
func (p *process) Wait(ctx context.Context) error {
	select {
	case <-p.ended:
	case <-ctx.Done():
		return fmt.Errorf("%w: %s has\n%s", ctx.Err(), p.logFile, p.Log())
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s: %s has\n%s", p.cmd.ProcessState, p.logFile, p.Log())
	}
	return nil
}

// Kill ends it with no warning.
func (p *process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
}
