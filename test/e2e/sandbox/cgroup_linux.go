package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
)

// weighAsManyProcesses keeps a whole cluster from getting the CPU share of one
// busy process beside it, under which its nodes would seem lost.
func (c cgroup) weighAsManyProcesses() error {
	file, weight := "cpu.shares", "8192"
	if unified() {
		file, weight = "cpu.weight", "800"
	}
	for _, dir := range c {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return os.WriteFile(filepath.Join(dir, file), []byte(weight), 0)
		}
	}
	return errors.New("real kubelets need the cgroup controller cpu")
}

// remove deletes the cgroup and all below it. They stay busy for a moment after their last process.
func (c cgroup) remove() error {
	return process.Poll(context.Background(), time.Minute, func(context.Context) error {
		var errs []error
		for _, dir := range c {
			errs = append(errs, removeTree(dir))
		}
		return errors.Join(errs...)
	})
}

// removeTree removes directories only: a cgroup's files go with it.
func removeTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeTree(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
