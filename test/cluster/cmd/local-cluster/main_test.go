package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
)

const binDir = "../../../../bin"

func TestUpAndDownLeaveNothingBehind(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a dir, with spaces")
	t.Cleanup(func() { run(t, "local-cluster", "down", dir) })
	getNodes := func() string {
		return run(t, "kubectl", "--kubeconfig", filepath.Join(dir, "kubeconfig"), "--cache-dir", t.TempDir(), "get", "nodedisks", "-o", "name")
	}

	run(t, "local-cluster", "up", dir)
	if got := getNodes(); strings.Count(got, "/node-") != 6 {
		t.Errorf("want six NodeDisks, got:\n%s", got)
	}
	// The server, four of the control plane, the scheduler, the manager and six agents.
	if got := processesIn(t, dir); len(got) != 13 {
		t.Errorf("want 13 processes, got:\n%s", strings.Join(got, "\n"))
	}

	pid, err := owner(dir)
	if err != nil || pid == 0 {
		t.Fatalf("owner = %d, %v", pid, err)
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	must(t, process.Poll(t.Context(), time.Minute, func(context.Context) error {
		if left := processesIn(t, dir); len(left) > 0 {
			return fmt.Errorf("these survived SIGKILL of their parent:\n%s", strings.Join(left, "\n"))
		}
		return nil
	}))

	stale := filepath.Join(dir, "nodes", "node-1", "data", "stale")
	must(t, os.WriteFile(stale, nil, 0o600))
	run(t, "local-cluster", "up", dir)
	if _, err := os.Stat(stale); err == nil {
		t.Error("up kept a file of the cluster before")
	}
	for _, want := range []string{"The cluster is down.\n", "No cluster is running.\n"} {
		if got := run(t, "local-cluster", "down", dir); got != want {
			t.Errorf("down printed %q, want %q", got, want)
		}
	}
	if left := processesIn(t, dir); len(left) > 0 {
		t.Errorf("these survived down:\n%s", strings.Join(left, "\n"))
	}
}

func TestDownSparesAReusedPID(t *testing.T) {
	bystander := exec.CommandContext(t.Context(), "cat")
	stdin, err := bystander.StdinPipe()
	must(t, err)
	must(t, bystander.Start())
	dir := t.TempDir()
	must(t, os.WriteFile(pidFile(dir), []byte(strconv.Itoa(bystander.Process.Pid)), 0o600))

	if got, want := run(t, "local-cluster", "down", dir), "No cluster is running.\n"; got != want {
		t.Errorf("down printed %q, want %q", got, want)
	}
	must(t, stdin.Close())
	if err := bystander.Wait(); err != nil {
		t.Errorf("the process that now has the recorded pid was hit: %v", err)
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	must(t, process.RequireBinaries(binDir, program))
	out, err := exec.Command(filepath.Join(binDir, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// processesIn lists the command lines that mention dir.
func processesIn(t *testing.T, dir string) (found []string) {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	must(t, err)
	for line := range strings.SplitSeq(string(out), "\n") {
		if strings.Contains(line, dir) {
			found = append(found, line)
		}
	}
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
