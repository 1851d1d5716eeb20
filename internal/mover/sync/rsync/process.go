package rsync

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// stopGrace is how long rsync gets to put a partial file away.
const stopGrace = 5 * time.Second

// access is what a process may touch besides the system's programs.
type access struct {
	read, write string
}

// process is rsync with the processes that it forks.
type process struct {
	group int
	done  chan struct{}
	err   error
}

// command passes on no environment, in which RSYNC_ variables and ~/.popt would add options.
func (p *Program) command(dir string, args []string) *exec.Cmd {
	cmd := exec.Command(p.path, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LC_ALL=C"}, processAttributes()
	return cmd
}

func (p *Program) start(cmd *exec.Cmd, allowed access) (*process, error) {
	proc := &process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The child inherits this thread's confinement. Never unlocked, the thread ends with the goroutine.
		runtime.LockOSThread()
		err := adoptOrphans()
		if err == nil && p.Unconfined == nil {
			err = confineThread(p.path, allowed)
		}
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			started <- err
			return
		}
		proc.group = cmd.Process.Pid
		started <- nil
		proc.err = cmd.Wait()
		// The mover inherits the children that rsync leaves.
		for {
			if _, err := syscall.Wait4(-proc.group, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
				break
			}
		}
		close(proc.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return proc, nil
}

// stop returns once nothing of the process is left.
func (p *process) stop() { p.end(syscall.SIGTERM, syscall.SIGKILL) }

func (p *process) end(signals ...syscall.Signal) {
	for _, signal := range signals {
		select {
		case <-p.done:
			return
		default:
		}
		_ = syscall.Kill(-p.group, signal) // It may just have ended.
		select {
		case <-p.done:
		case <-time.After(stopGrace):
		}
	}
	<-p.done
}

// socketPair returns our end, and one for a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer func() { _ = ours.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
