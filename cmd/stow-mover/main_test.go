package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

const mib = 1 << 20

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stow-mover-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "stow-mover")
	if out, err := exec.Command("go", "build", "-trimpath", "-o", binary, ".").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	// One test runs it as another user.
	if err := os.Chmod(dir, 0o755); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startOrigin(t *testing.T) *origin.Server {
	server, err := origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

// mover is a running stow-mover.
type mover struct {
	*testing.T
	cmd    *exec.Cmd
	output bytes.Buffer
	ended  chan struct{}
}

// start runs the binary with static credentials and nothing of the developer's environment.
func start(t *testing.T, user *syscall.Credential, args ...string) *mover {
	m := &mover{T: t, cmd: exec.CommandContext(t.Context(), binary, args...), ended: make(chan struct{})}
	m.cmd.Env = []string{
		"AWS_ACCESS_KEY_ID=test-key", "AWS_SECRET_ACCESS_KEY=test-secret", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	m.cmd.Stdout, m.cmd.Stderr, m.cmd.SysProcAttr = &m.output, &m.output, &syscall.SysProcAttr{Credential: user}
	must(t, m.cmd.Start())
	go func() {
		defer close(m.ended)
		_ = m.cmd.Wait()
	}()
	t.Cleanup(func() { <-m.ended })
	return m
}

// signalWhen reports whether the mover was still running when the condition held.
func (m *mover) signalWhen(signal syscall.Signal, condition func() bool) bool {
	m.Helper()
	timeout := time.After(2 * time.Minute)
	for !condition() {
		select {
		case <-m.ended:
			m.wantExit(0)
			return false
		case <-timeout:
			m.Fatal("the mover makes no progress")
		case <-time.After(time.Millisecond):
		}
	}
	_ = m.cmd.Process.Signal(signal)
	<-m.ended
	return !m.cmd.ProcessState.Success()
}

func (m *mover) wantExit(code int, fragments ...string) {
	m.Helper()
	<-m.ended
	if got := m.cmd.ProcessState.ExitCode(); got != code {
		m.Fatalf("exit status %d, want %d:\n%s", got, code, &m.output)
	}
	for _, fragment := range fragments {
		if !strings.Contains(m.output.String(), fragment) {
			m.Errorf("the output lacks %q:\n%s", fragment, &m.output)
		}
	}
}

func TestCommandLine(t *testing.T) {
	object := origin.Bytes([]byte("content"))
	url, dir := startOrigin(t).Put("file", object), filepath.Join(t.TempDir(), "new")
	args := []string{"import", url, dir, "--checksum", object.Checksum(), "--unpack", "auto", "--max-size", "1Gi", "--idle-timeout", "30s"}
	start(t, nil, args...).wantExit(0, "Imported 1 file, 7 bytes, "+object.Checksum())
	start(t, nil, args...).wantExit(0, "Already imported")
	start(t, nil, "import", url+"-missing", dir).wantExit(1, "NotFound", "404")
	start(t, nil, "import", url, dir, "--max-size", "1GB").wantExit(1, "--max-size", "500Mi")
	start(t, nil, "import", url).wantExit(1, "2 arg")
}

func TestTerminationLeavesAResultAndTheProgress(t *testing.T) {
	server := startOrigin(t)
	spec := moverapi.ImportSpec{URL: server.Put("file", origin.Generated(1, mib)), Dir: t.TempDir(), ResultFile: filepath.Join(t.TempDir(), "result")}
	result := func() moverapi.Result {
		text, err := os.ReadFile(spec.ResultFile)
		must(t, err)
		result, err := moverapi.ParseResult(string(text))
		must(t, err)
		return result
	}
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		lift := server.Inject(origin.Fault{Stall: true, After: 1000})
		saved := fmt.Appendf(nil, `"offset":%d,`, 1000*(i+1))
		start(t, nil, spec.Args()...).signalWhen(signal, func() bool { return journalHas(spec.Dir, saved) })
		lift()
	}
	if got := result(); got.Reason != moverapi.ReasonInterrupted {
		t.Errorf("got %+v", got)
	}
	start(t, nil, spec.Args()...).wantExit(0, "Resuming after 2000 bytes")
	if got := result(); !got.Succeeded || got.Bytes != mib {
		t.Errorf("got %+v", got)
	}
}

func journalHas(dir string, text []byte) bool {
	names, _ := filepath.Glob(filepath.Join(dir, moverapi.StateDir, "work-*", "journal"))
	if len(names) == 0 {
		return false
	}
	data, _ := os.ReadFile(names[0])
	return bytes.Contains(data, text)
}

func TestAsAnUnprivilegedUser(t *testing.T) {
	var user *syscall.Credential
	uid := os.Geteuid()
	if uid == 0 {
		uid, user = 65534, &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	server := startOrigin(t)
	server.Put("set/file", origin.Bytes([]byte("content")))
	dir := t.TempDir()
	lost := filepath.Join(dir, "lost+found")
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Mkdir(lost, 0))
	t.Cleanup(func() { must(t, os.Chmod(lost, 0o700)) })
	args := []string{"import", "s3://bucket/set/", dir, "--s3-endpoint", server.URL, "--overwrite"}

	must(t, os.Chmod(dir, 0o555))
	start(t, user, args...).wantExit(1, "TargetUnwritable", dir, fmt.Sprint("uid ", uid))
	if n := server.Requests(); n != 0 {
		t.Errorf("made %d requests for an unwritable target", n)
	}

	must(t, os.Chmod(dir, 0o777))
	start(t, user, args...).wantExit(0)
	if info, err := os.Stat(lost); err != nil || info.Mode().Perm() != 0 {
		t.Errorf("lost+found was touched: %v, %v", info, err)
	}
}

func TestImportsNoKubernetesClient(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	must(t, err)
	for name := range strings.Lines(string(out)) {
		if strings.HasPrefix(name, "k8s.io/client-go") || strings.HasPrefix(name, "sigs.k8s.io/controller-runtime") {
			t.Errorf("the mover imports %s", name)
		}
	}
}
