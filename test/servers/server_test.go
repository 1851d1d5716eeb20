//go:build servers

// Package servers runs bin/stow-mover against servers that we did not write,
// and beside their own clients. "make test-servers" installs and runs them.
//
// A test starts its own server on loopback. No program inherits the
// environment, so no proxy or credential of the user's leads it elsewhere.
package servers

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/test/cluster/process"
)

const loopback = "127.0.0.1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program finds stow-mover, or what hack/install-servers.sh has installed or found.
func program(t *testing.T, name string) string {
	t.Helper()
	bin, err := filepath.Abs("../../bin")
	must(t, err)
	for _, candidate := range []string{filepath.Join(bin, name), filepath.Join(bin, "servers/bin", name), name, "/usr/sbin/" + name} {
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	t.Fatalf("%s is missing; run: make need-servers bin/stow-mover", name)
	return ""
}

// environment is all that a program sees.
func environment(t *testing.T, more ...string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DO_NOT_TRACK=1"}, more...)
}

// command prepares a client, for process.Output.
func command(t *testing.T, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program(t, name), args...)
	cmd.Env = environment(t, env...)
	return cmd
}

// freePort is the test's own until it ends.
func freePort(t *testing.T) int {
	t.Helper()
	var ports process.Ports
	t.Cleanup(ports.Release)
	port, err := ports.Reserve(loopback)
	must(t, err)
	return port
}

// server is a program that runs until the test ends.
type server struct {
	*process.Process
	// address is host:port, and log the file that has its output.
	address, log string
}

// startServer runs a program in dir, and returns once it listens on port.
func startServer(t *testing.T, dir string, port int, name string, args ...string) server {
	t.Helper()
	s := server{address: process.Address(loopback, port), log: filepath.Join(t.TempDir(), name+".log")}
	var err error
	s.Process, err = process.Start(process.Spec{Path: program(t, name), Args: args, Env: environment(t), Dir: dir, LogPath: s.log})
	must(t, err)
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("The end of %s's log:\n%s", name, process.Tail(s.log))
		}
	})
	must(t, s.WaitReady(t.Context(), func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return s
}
