package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// The process that runs a cluster records its pid in this file, and holds a
// lock on it. The kernel drops the lock however the process ends, so a pid that
// has passed to another process is never taken for ours.
func pidFile(dir string) string { return filepath.Join(dir, "cluster.pid") }

// lock makes this process the owner of dir.
func lock(dir string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(pidFile(dir), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		err = fmt.Errorf("another cluster is running in %s; its pid is in %s", dir, pidFile(dir))
	}
	if err == nil {
		err = f.Truncate(0)
	}
	if err == nil {
		_, err = fmt.Fprintln(f, os.Getpid())
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() { _ = f.Close() }, nil
}

// owner returns the pid of the process that runs the cluster in dir, or 0 if there is none.
func owner(dir string) (int, error) {
	f, err := os.Open(pidFile(dir))
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	holder := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &holder); err != nil || holder.Type == syscall.F_UNLCK {
		return 0, err
	}
	text, err := os.ReadFile(pidFile(dir))
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 0 || pid != int(holder.Pid) {
		return 0, fmt.Errorf("%s is locked, but not by the process it names; was the cluster started in another container?", pidFile(dir))
	}
	return pid, nil
}
