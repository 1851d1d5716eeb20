package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	listed "kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestAnEmptiedTargetIsFilledAgain(t *testing.T) {
	needNotifications(t)
	for name, pattern := range map[string]string{"but for its state": "/[a-z]*", "with its state": "/*", "removed": "", "one directory": "/dir"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(r.src+"/dir", 5)
			r.put(r.src+"/top", "")
			r.startBoth()
			names, err := filepath.Glob(r.dst + pattern)
			must(t, err)
			for _, name := range names {
				must(t, os.RemoveAll(name))
			}
			r.put(r.src+"/dir/new", "starts a pass")
			r.converge()
		})
	}
}

func TestAFileThatDoesNotFitLeavesTheRoomFree(t *testing.T) {
	for _, method := range []string{"first copy", "Direct", "Snapshot"} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t)
			seen := r.smallTarget("size=4m")
			r.local()
			if method != "first copy" {
				r.put(r.src+"/small", "fits")
				r.startSender().result("")
			}
			r.put(r.src+"/large", noise(8*mib))
			if method == "Snapshot" {
				r.snapshot()
			}
			r.startSender().result(moverapi.ReasonNoSpace)
			if err := os.WriteFile(seen+"/application's", []byte(noise(3*mib)), 0o644); err != nil {
				t.Errorf("the target is still full: %v", err)
			}
		})
	}
}

func TestADeletionMakesRoomForItsReplacement(t *testing.T) {
	r := newRig(t)
	seen := r.smallTarget("size=4m")
	r.local()
	r.put(r.src+"/stays", "")
	for version := range 3 {
		_ = os.Remove(fmt.Sprint(r.src, "/v", version-1)) // There is none before the first.
		r.put(fmt.Sprint(r.src, "/v", version), noise(5*mib/2))
		if r.startSender().result(""); countFiles(seen) != 2 {
			t.Fatalf("with version %d the target has %d files", version, countFiles(seen))
		}
	}
}

func TestAFileOnANestedMountIsReplacedWhole(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.src+"/wal/segment", "old")
	r.pass()
	r.wrapper = []string{"unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" "$0" && exec "$@"`, r.dst + "/wal"}
	if out, err := exec.Command(r.wrapper[0], append(r.wrapper[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("NOT TESTED: a mount needs a user namespace: %v: %s", err, out)
	}
	r.put(r.src+"/wal/segment", noise(12*mib))
	for mover := r.startSender(); !mover.hasEnded(); {
		if info, err := os.Stat(r.dst + "/wal/segment"); err != nil || info.Size() != 3 && info.Size() != 12*mib {
			t.Fatalf("a reader finds %+v, %v", info, err)
		}
	}
	r.wantSame("")

	r.put(r.src+"/wal/segment", "newer")
	r.snapshot()
	r.startSender().result(moverapi.ReasonTargetUnwritable, `"wal" is another filesystem`)
}

// The source has changed since the listing: one of a file's names is where the target still has a directory.
func TestRsyncDoesNotWaitForALinkThatItCannotMake(t *testing.T) {
	r := newRig(t)
	r.receive.StallAfter = 20 * time.Second
	r.put(r.src+"/a", "two names")
	r.put(r.dst+"/z/b/inner", "in the way")
	must(t, os.Mkdir(r.src+"/z", 0o755))
	must(t, os.Link(r.src+"/a", r.src+"/z/b"))
	receiver := r.startReceiver()
	outcome := r.lie(
		listed.Entry{Depth: 1, Name: "a", Kind: listed.Regular, Inode: 7, Links: 2},
		listed.Entry{Depth: 1, Name: "z", Kind: listed.Directory},
	)
	if outcome == nil || outcome.Problem != nil && strings.Contains(outcome.Problem.Message, "no progress") {
		t.Errorf("the pass ended with %+v", receiver.now().Problem)
	}
}

// ext4 can commit a new file's size and time, and lose its content.
func TestWhatAPowerCutMayHaveEmptiedIsCompared(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/dir/a", "rows")
	r.age()
	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst}
	follow := func(end syscall.Signal) (unflushed bool) {
		mover := r.startSender()
		mover.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 })
		mover.signal(end)
		state, err := os.ReadFile(r.dst + "/.kubestow/sync/state.json")
		must(t, err)
		return strings.Contains(string(state), "unflushed")
	}
	if follow(syscall.SIGTERM) {
		t.Error("a receiver that was stopped in good order leaves files to compare")
	}
	must(t, os.Remove(r.dst+"/dir/a"))
	follow(syscall.SIGKILL)
	info, err := os.Stat(r.dst + "/dir/a")
	must(t, err)
	r.put(r.dst+"/dir/a", "\x00\x00\x00\x00")
	must(t, os.Chtimes(r.dst+"/dir/a", time.Time{}, info.ModTime()))
	r.local()
	r.pass()
}
