package process

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Run is cmd.Run for a program that must not outlive this process.
func Run(cmd *exec.Cmd) error {
	endGroup, err := startGuarded(cmd)
	if err != nil {
		return err
	}
	defer endGroup()
	return cmd.Wait()
}

// Output is Run that returns the standard output. An error includes the standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := Run(cmd)
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), err
}

// startGuarded starts cmd in a new process group, which is killed by endGroup
// or when this process ends, even by SIGKILL.
//
// macOS has no parent-death signal. So the group's leader is a shell that kills
// the group once a pipe, which only we hold open, is closed.
func startGuarded(cmd *exec.Cmd) (endGroup func(), err error) {
	guard := exec.Command("/bin/sh", "-c", "read -r line; kill -s KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("starting the guard of %s: %w", cmd.Path, err)
	}
	endGroup = func() {
		_ = lifeline.Close()
		_ = guard.Wait() // It always dies of its own signal.
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		endGroup()
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	return endGroup, nil
}
