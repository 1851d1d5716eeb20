package main

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

const (
	serverName = "uploads.example"
	nobody     = 65532
)

// rig is a source and a target, and what it takes to run real movers between them over a link that can be cut.
type rig struct {
	*testing.T
	dir, src, dst string
	send          moverapi.SenderSpec
	receive       moverapi.ReceiverSpec
	// user runs the movers, if it is not the test's.
	user *syscall.Credential
	// wrapper is a command that the movers' is appended to.
	wrapper   []string
	authority *peercert.Authority
	manager   peercert.KeyPair

	receiverAddress atomic.Pointer[string]
	mu              sync.Mutex
	conns           []net.Conn
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	// Unlike t.TempDir, another user can reach it.
	dir, err := os.MkdirTemp("", "stow-sync-")
	must(t, err)
	t.Cleanup(func() {
		_ = exec.Command("chmod", "-R", "u+rwx", dir).Run()
		_ = os.RemoveAll(dir)
	})
	must(t, os.Chmod(dir, 0o777))
	r := &rig{T: t, dir: dir, src: dir + "/src", dst: dir + "/dst"}
	must(t, os.Mkdir(r.src, 0o755))
	r.manager, err = peercert.SelfSigned(peercert.Request{Client: true})
	must(t, err)
	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.startLink(), ServerName: serverName, FullPassEvery: time.Hour}
	r.receive = moverapi.ReceiverSpec{Dir: r.dst, Listen: "127.0.0.1:0"}
	r.send.TLSDir, r.receive.TLSDir = dir+"/sender-tls", dir+"/receiver-tls"
	r.renew()
	return r
}

// renew gives both sides certificates of a new authority.
func (r *rig) renew() {
	var err error
	r.authority, err = peercert.NewAuthority("pair", 0)
	must(r.T, err)
	r.issue(r.send.TLSDir, r.authority, peercert.Request{Subject: pkix.Name{CommonName: "sender"}, Client: true})
	r.issue(r.receive.TLSDir, r.authority, peercert.Request{Hosts: []string{serverName}})
}

func (r *rig) issue(dir string, by *peercert.Authority, request peercert.Request) {
	pair, err := by.Issue(request)
	must(r.T, err)
	must(r.T, os.MkdirAll(dir, 0o755))
	for name, text := range map[string][]byte{"tls.crt": pair.Cert, "tls.key": pair.Key, "ca.crt": r.authority.Cert} {
		must(r.T, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
}

// unprivileged has the movers run as a user who owns the source, and the target if there is one, and is not root.
func (r *rig) unprivileged() (uid int) {
	if os.Geteuid() != 0 {
		return os.Geteuid()
	}
	r.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	for _, root := range []string{r.src, r.dst} {
		must(r.T, filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return nil
			}
			return os.Lchown(path, nobody, nobody)
		}))
	}
	return nobody
}

func (r *rig) startLink() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.T, err)
	r.Cleanup(func() { _ = listener.Close(); r.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			var far net.Conn
			if address := r.receiverAddress.Load(); address != nil {
				far, _ = net.Dial("tcp", *address)
			}
			if far == nil {
				_ = near.Close()
				continue
			}
			r.mu.Lock()
			r.conns = append(r.conns, near, far)
			r.mu.Unlock()
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		}
	}()
	return listener.Addr().String()
}

func (r *rig) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}

// side is a running sender or receiver.
type side struct {
	*rig
	cmd                          *exec.Cmd
	name, status, resultFile, id string
	ended                        chan struct{}
}

// sideLog shows a mover's output if the test fails, and learns where it listens.
type sideLog struct{ *side }

func (l sideLog) Write(p []byte) (int, error) {
	l.Logf("%s: %s", l.name, bytes.TrimSpace(p))
	if _, rest, ok := strings.Cut(string(p), "Listening on "); ok {
		address, _, _ := strings.Cut(rest, ".\n")
		l.receiverAddress.Store(&address)
	}
	if _, rest, ok := strings.Cut(string(p), "Serving status on "); ok {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.status, _, _ = strings.Cut(rest, ".\n")
	}
	return len(p), nil
}

func (r *rig) startSide(options *moverapi.SyncOptions, args func() []string) *side {
	s := &side{rig: r, ended: make(chan struct{}), id: fmt.Sprint(time.Now().UnixNano())}
	s.resultFile = r.dir + "/result-" + s.id
	options.StatusAddress, options.ManagerCert, options.ResultFile = "127.0.0.1:0", string(r.manager.Cert), s.resultFile
	argv := slices.Concat(r.wrapper, []string{binary}, args())
	s.cmd, s.name = exec.Command(argv[0], argv[1:]...), args()[0]
	s.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), statusapi.PodUIDVariable + "=" + s.id}
	s.cmd.Stderr, s.cmd.SysProcAttr = sideLog{s}, &syscall.SysProcAttr{Credential: r.user}
	must(r.T, s.cmd.Start())
	go func() {
		defer close(s.ended)
		_ = s.cmd.Wait()
	}()
	r.Cleanup(func() { s.signal(syscall.SIGTERM) })
	return s
}

func (r *rig) startSender() *side {
	return r.startSide(&r.send.SyncOptions, func() []string { return r.send.Args() })
}

func (r *rig) startReceiver() *side {
	return r.startSide(&r.receive.SyncOptions, func() []string { return r.receive.Args() })
}

// startBoth returns once the first pass is complete.
func (r *rig) startBoth() (sender, receiver *side) {
	receiver, sender = r.startReceiver(), r.startSender()
	sender.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 })
	return sender, receiver
}

func (s *side) signal(signal syscall.Signal) {
	_ = s.cmd.Process.Signal(signal)
	<-s.ended
	if s.name == moverapi.ReceiveCommand {
		// Another test may get its port.
		s.receiverAddress.Store(nil)
	}
}

// result waits for the end, which must be for a reason, or a success if that is empty.
func (s *side) result(want moverapi.Reason, words ...string) moverapi.SyncResult {
	s.Helper()
	select {
	case <-s.ended:
	case <-time.After(time.Minute):
		s.Fatalf("%s has not ended with %q", s.name, want)
	}
	text, err := os.ReadFile(s.resultFile)
	must(s.T, err)
	result, err := moverapi.ParseSyncResult(string(text))
	must(s.T, err)
	if result.Reason != want || s.cmd.ProcessState.Success() != (want == "") {
		s.Fatalf("%s ended with %s and %s, want the reason %q", s.name, s.cmd.ProcessState, text, want)
	}
	for _, word := range words {
		if !strings.Contains(result.Message, word) {
			s.Errorf("the message %q lacks %q", result.Message, word)
		}
	}
	return result
}

// ask is the manager's part: a POST of request, or a GET if there is none.
func ask[Answer any](s *side, path string, request any) (answer Answer) {
	s.Helper()
	var address string
	s.eventually(func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		address = s.status
		return unless(address != "", "no status is served")
	})
	cert, err := s.manager.TLS()
	must(s.T, err)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{cert}}}}
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		method = http.MethodPost
		body, err = json.Marshal(request)
		must(s.T, err)
	}
	call, err := http.NewRequest(method, "https://"+address+path, bytes.NewReader(body))
	must(s.T, err)
	response, err := client.Do(call)
	must(s.T, err)
	defer func() { _ = response.Body.Close() }()
	must(s.T, json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

func (s *side) until(what string, holds func(moverapi.SyncStatus) bool) (status moverapi.SyncStatus) {
	s.Helper()
	s.eventually(func() string {
		status = ask[moverapi.SyncStatus](s, statusapi.ProgressPath, nil)
		return unless(holds(status), fmt.Sprintf("waiting for %s: %+v, %+v", what, status, status.Problem))
	})
	return status
}

func (s *side) now() moverapi.SyncStatus {
	return ask[moverapi.SyncStatus](s, statusapi.ProgressPath, nil)
}

func warns(kind moverapi.WarningKind) func(moverapi.SyncStatus) bool {
	return func(s moverapi.SyncStatus) bool {
		for _, w := range s.Warnings {
			if w.Kind == kind {
				return true
			}
		}
		return false
	}
}

func fails(reason moverapi.Reason) func(moverapi.SyncStatus) bool {
	return func(s moverapi.SyncStatus) bool { return s.Problem != nil && s.Problem.Reason == reason }
}

func unless(ok bool, complaint string) string {
	if ok {
		return ""
	}
	return complaint
}

// eventually polls until there is no complaint.
func (r *rig) eventually(complain func() string) {
	r.Helper()
	deadline := time.Now().Add(40 * time.Second)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		complaint := complain()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			r.Fatal(complaint)
		}
		time.Sleep(pause)
	}
}

func (r *rig) converge() {
	r.Helper()
	r.eventually(func() string { return cmp.Diff(describeTree(r.src), describeTree(r.dst)) })
}

func (r *rig) arrives(name, content string) {
	r.Helper()
	r.eventually(func() string {
		got, err := os.ReadFile(r.dst + "/" + name)
		return unless(err == nil && string(got) == content, fmt.Sprintf("%q holds %.40q, %v; want %.40q", name, got, err, content))
	})
}

func (r *rig) put(path, content string) {
	r.Helper()
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.T, os.WriteFile(path, []byte(content), 0o644))
}

func (r *rig) fill(dir string, files int) {
	for i := range files {
		r.put(fmt.Sprintf("%s/%03d", dir, i), fmt.Sprint(i))
	}
}

func countFiles(dir string) (n int) {
	for _, description := range describeTree(dir) {
		if description[0] == '-' {
			n++
		}
	}
	return n
}

// describeTree has all that a copy must keep. Hard links show as the first name of their file.
func describeTree(root string) map[string]string {
	tree, firstName := map[string]string{}, map[uint64]string{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root)
		if name == "/"+moverapi.StateDir {
			return fs.SkipDir
		}
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			tree[name] = "error: " + err.Error()
			return nil
		}
		stat := info.Sys().(*syscall.Stat_t)
		text := fmt.Sprintf("%s %d:%d %d", info.Mode(), stat.Uid, stat.Gid, info.ModTime().UnixNano())
		if target, err := os.Readlink(path); err == nil {
			text += " -> " + target
		}
		if info.Mode().IsRegular() {
			if firstName[stat.Ino] == "" {
				firstName[stat.Ino] = name
			}
			content, _ := os.ReadFile(path)
			text += fmt.Sprintf(" %.8x %q", sha256.Sum256(content), firstName[stat.Ino])
		}
		for _, attribute := range []string{"user.note", "system.posix_acl_access"} {
			value := make([]byte, 256)
			if n, err := unix.Lgetxattr(path, attribute, value); err == nil {
				text += fmt.Sprintf(" %s=%x", attribute, value[:n])
			}
		}
		tree[name] = text
		return nil
	})
	return tree
}
