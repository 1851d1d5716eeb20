package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stubborn ignores polite signals and has a child. Both hold the FIFO $1 open,
// so its reader sees the end of the file exactly when both are gone.
const stubborn = `trap '' TERM INT HUP; exec 3>"$1"; sleep 600 & echo started >&3; wait`

// TestMain lets the test binary play a parent that is about to be killed.
func TestMain(m *testing.M) {
	if fifo := os.Getenv("PROCESS_TEST_FIFO"); fifo != "" {
		if _, err := Start(shell(filepath.Dir(fifo), stubborn, fifo)); err != nil {
			panic(err)
		}
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func shell(dir, script string, args ...string) Spec {
	return Spec{
		Path: "/bin/sh", Args: append([]string{"-c", script, "sh"}, args...),
		Env: []string{"PATH=" + os.Getenv("PATH")}, LogPath: filepath.Join(dir, "sh.log"),
	}
}

func TestNothingSurvivesTheParent(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			fifo := filepath.Join(t.TempDir(), "fifo")
			must(t, syscall.Mkfifo(fifo, 0o600))
			self, err := os.Executable()
			must(t, err)
			parent := exec.CommandContext(t.Context(), self)
			parent.Env = append(os.Environ(), "PROCESS_TEST_FIFO="+fifo)
			_, err = parent.StdinPipe()
			must(t, err)
			must(t, parent.Start())

			f, err := os.Open(fifo)
			must(t, err)
			defer func() { _ = f.Close() }()
			reader := bufio.NewReader(f)
			_, err = reader.ReadString('\n')
			must(t, err)

			must(t, parent.Process.Signal(signal))
			_ = parent.Wait()
			gone := make(chan error, 1)
			go func() {
				_, err := io.ReadAll(reader)
				gone <- err
			}()
			select {
			case err := <-gone:
				must(t, err)
			case <-time.After(time.Minute):
				t.Fatal("the program or its child outlived the parent")
			}
		})
	}
}

func TestFailedStartShowsTheLog(t *testing.T) {
	spec := shell(t.TempDir(), "seq 100; echo no such flag >&2; exit 3")
	p, err := Start(spec)
	must(t, err)
	err = p.WaitReady(t.Context(), func(context.Context) error { return errors.New("not yet") })
	want := "sh ended by itself (exit status 3)\nThe end of " + spec.LogPath + ":\n82\n"
	if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.HasSuffix(err.Error(), "\n100\nno such flag") {
		t.Errorf("got %v, want the exit status and the last 20 lines", err)
	}
}

func TestStopIsNoCrash(t *testing.T) {
	p, err := Start(shell(t.TempDir(), "exec sleep 600"))
	must(t, err)
	p.Stop()
	must(t, p.Err())
}

func TestRequireBinaries(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "etcd"), nil, 0o600))
	must(t, RequireBinaries(dir, "etcd"))
	want := "programs are missing from " + dir + "; build them with: make bin/helm bin/kubectl"
	if got := fmt.Sprint(RequireBinaries(dir, "helm", "etcd", "kubectl")); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPollReportsTheLastComplaint(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	err := Poll(ctx, time.Hour, func(ctx context.Context) error {
		if calls++; calls == 3 {
			cancel()
			return ctx.Err()
		}
		return fmt.Errorf("complaint %d", calls)
	})
	if got, want := fmt.Sprint(err), "context canceled: complaint 2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReservedPortIsOursAlone(t *testing.T) {
	var ours, theirs Ports
	defer ours.Release()
	defer theirs.Release()
	port, err := ours.Reserve("127.0.0.1")
	must(t, err)
	address := Address("127.0.0.1", port)
	if theirs.ReserveAddress(address) == nil {
		t.Errorf("%s was reserved twice", address)
	}
	listener, err := net.Listen("tcp", address)
	must(t, err)
	defer func() { _ = listener.Close() }()
	ours.Release()
	if theirs.ReserveAddress(address) == nil {
		t.Errorf("%s was reserved although a program listens on it", address)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
