package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	// serveCommand is what up runs in the background. The child writes
	// readyMessage to its standard output once the cluster is up.
	serveCommand = "serve"
	readyMessage = "ready\n"

	downTimeout     = 20 * time.Second
	restartInterval = 5 * time.Second
)

// up replaces any cluster in dir by a fresh one that outlives this process.
func up(ctx context.Context, dir string) error {
	if _, err := stopOwner(ctx, dir); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	logPath := filepath.Join(dir, "cluster.log")
	if err := os.RemoveAll(logPath); err != nil {
		return err
	}
	logFile, err := process.OpenLog(logPath)
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()

	fmt.Println("Starting a real control plane, KubeStow from its chart, and six nodes.")
	child := exec.Command(self, serveCommand, dir) //nolint:gosec // This same program.
	child.Stderr = logFile
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	if _, err := io.ReadFull(stdout, make([]byte, len(readyMessage))); err != nil {
		exit := child.Wait()
		reason, err := os.ReadFile(filepath.Clean(logPath))
		return errors.Join(fmt.Errorf("the cluster did not start (%w):\n%s", exit, reason), err)
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if !filepath.IsAbs(kubeconfig) {
		kubeconfig = "$PWD/" + kubeconfig
	}
	fmt.Printf(`The cluster is up, and logs to %s/logs. Stop it with "make down". To use it:

  export KUBECONFIG="%s" PATH="$PWD/bin:$PATH"
  kubectl stow nodes
`, dir, kubeconfig)
	return nil
}

// serve runs the cluster until it is signalled.
func serve(ctx context.Context, dir string) error {
	release, err := lock(dir)
	if err != nil {
		return err
	}
	defer release()
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir, Nodes: cluster.DefaultNodes()})
	if err != nil {
		return err
	}
	defer c.Stop()
	// If up has been killed, this ends us too.
	if _, err := fmt.Print(readyMessage); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartInterval):
		}
		if err := c.ControlPlaneErr(); err != nil {
			return err
		}
		// As kubelet would. A leader exits when the laptop has slept through its lease.
		for _, component := range c.Components() {
			if crash := component.Err(); crash != nil {
				log.Printf("Restarting, because %v", crash)
				if err := component.Start(ctx); err != nil {
					log.Print(err)
				}
			}
		}
	}
}

// down stops the cluster in dir, if there is one, and deletes all of it but the logs.
func down(ctx context.Context, dir string) error {
	stopped, err := stopOwner(ctx, dir)
	if err != nil {
		return err
	}
	if stopped {
		fmt.Println("The cluster is down.")
	} else {
		fmt.Println("No cluster is running.")
	}
	// Without the file, no cluster ever ran here and nothing in dir is ours.
	if _, err := os.Stat(pidFile(dir)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	release, err := lock(dir)
	if err != nil {
		return err
	}
	defer release()
	return cluster.RemoveData(dir)
}

func stopOwner(ctx context.Context, dir string) (stopped bool, err error) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		var pid int
		if pid, err = owner(dir); pid == 0 {
			return stopped, err
		}
		stopped = true
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return false, fmt.Errorf("stopping process %d: %w", pid, err)
		}
		err = process.Poll(ctx, downTimeout, func(context.Context) error {
			pid, err := owner(dir)
			if pid != 0 {
				return fmt.Errorf("process %d is still running", pid)
			}
			return err
		})
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return stopped, err
}
