package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Init must come first in the program. It does not return in a run that plays a PID 1.
func Init() {
	var play func() (int, error)
	switch os.Getenv(envStage) {
	case stageInit:
		play = playInit
	case stageMachine:
		play = playMachine
	default:
		return
	}
	code, err := 1, fmt.Errorf("%s is set outside a sandbox", envStage)
	if os.Getpid() == 1 {
		code, err = play()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Cannot set up the sandbox:", err)
		code = 1
	}
	os.Exit(code)
}

// Run runs this program again in a new sandbox, with the same arguments and
// more environment, and returns its exit code. Cancelling the context kills it.
// Either way, nothing of the sandbox is left.
func Run(ctx context.Context, env ...string) (code int, err error) {
	if err := checkHost(); err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	group, err := newCgroup("kubestow-e2e-")
	defer func() { err = errors.Join(err, group.remove()) }()
	if err != nil {
		return 0, fmt.Errorf("making a cgroup: %w", err)
	}
	if err := group.weighAsManyProcesses(); err != nil {
		return 0, err
	}

	argv := group.join(slices.Concat([]string{"unshare", "--cgroup", self}, os.Args[1:])...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{envStage + "=" + stageInit, "PATH=" + searchPath})
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		// Ctrl-C reaches only this process, which then ends everything at once.
		Setsid:    true,
		Pdeathsig: unix.SIGKILL,
	}
	// That signal is sent when the thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("making namespaces, which a container must be privileged for: %w", err)
	}
	_ = cmd.Wait() // ProcessState has the result.
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if !cmd.ProcessState.Exited() {
		return 0, fmt.Errorf("the sandbox ended by %s", cmd.ProcessState)
	}
	return cmd.ProcessState.ExitCode(), nil
}

func checkHost() error {
	if os.Geteuid() != 0 {
		return errors.New("real kubelets need root")
	}
	for _, device := range []string{"/dev/loop-control", "/dev/kmsg"} {
		if _, err := os.Stat(device); err != nil {
			return fmt.Errorf("real kubelets need a device that only a host or a privileged container has: %w", err)
		}
	}
	return nil
}

// playInit leaves the program's work to a child, because collecting orphans
// would take exit statuses away from the program's own waits.
func playInit() (int, error) {
	if err := mountSystem(); err != nil {
		return 0, err
	}
	if err := mountTmpfs("/run"); err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	program := exec.Command(self, os.Args[1:]...)
	program.Env = append(os.Environ(), envStage+"="+stageProgram)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	if err := program.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid != program.Process.Pid:
		case status.Exited():
			return status.ExitStatus(), nil
		default:
			return 0, fmt.Errorf("the program ended by signal: %s", status.Signal())
		}
	}
}

// playMachine sets up the mounts that its arguments name, leaves its process ID
// on its disk to say so, and then only keeps the namespaces alive.
func playMachine() (int, error) {
	name, disk, binds := os.Args[1], os.Args[2], os.Args[3:]
	// Until /proc is replaced, this is our ID as the sandbox knows it.
	link, err := os.Readlink("/proc/self")
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(link)
	if err != nil {
		return 0, err
	}
	if err := unix.Sethostname([]byte(name)); err != nil {
		return 0, err
	}
	if err := mountMachine(disk, binds); err != nil {
		return 0, err
	}
	if err := os.WriteFile(DiskPath+"/"+pidFile, fmt.Appendln(nil, pid), 0o600); err != nil {
		return 0, err
	}
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) {
			time.Sleep(time.Second)
		}
	}
}
