package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	listed "kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// smallTarget has the movers see a tmpfs as the target, and returns where the test sees it.
func (r *rig) smallTarget(options string) string {
	must(r.T, os.Mkdir(r.dst, 0o755))
	holder := exec.Command("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o "$0" tmpfs "$1" && echo mounted && exec cat`, options, r.dst)
	in, err := holder.StdinPipe()
	must(r.T, err)
	out, err := holder.StdoutPipe()
	must(r.T, err)
	holder.Stderr = holder.Stdout
	if err := holder.Start(); err != nil {
		r.Skipf("NOT TESTED: a small filesystem needs a user namespace: %v", err)
	}
	r.Cleanup(func() { _ = in.Close(); _ = holder.Wait() })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "mounted\n" {
		r.Skipf("NOT TESTED: a small filesystem needs a user namespace: %s", line)
	}
	r.wrapper = []string{"nsenter", "--user", "--mount", "--preserve-credentials", "--target", fmt.Sprint(holder.Process.Pid)}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, r.dst)
}

func TestSyncDeletesFromAFullTarget(t *testing.T) {
	for _, options := range []string{"size=1m", "nr_inodes=60"} {
		t.Run(options, func(t *testing.T) {
			r := newRig(t)
			seen := r.smallTarget(options)
			r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst, SyncOptions: moverapi.SyncOptions{Once: true}, Deletion: moverapi.Deletion{Mirror: true}}
			r.fill(r.src+"/many", 300)
			r.put(r.src+"/kept", "kept")
			for range 2 {
				r.startSender().result(moverapi.ReasonNoSpace)
			}
			must(t, os.RemoveAll(r.src+"/many"))
			r.startSender().result(moverapi.ReasonTooManyDeletions)
			// A guard that was not saved would take this for its first token.
			r.send.Deletion.Resume = "1"
			r.startSender().result("")
			if files := countFiles(seen); files != 1 {
				t.Errorf("the target has %d files, want 1", files)
			}
		})
	}
}

// The kernel, and so every other program, takes ".." for the parent of where a symlink leads.
func TestSyncResolvesPathsAsTheKernelDoes(t *testing.T) {
	r := newRig(t)
	r.put(r.dir+"/real/src/a", "wanted")
	r.put(r.dir+"/real/cwd/x", "")
	r.put(r.src+"/a", "a namesake's")
	r.put(r.dst+"/bystander", "kept")
	must(t, os.Symlink("real/cwd", r.dir+"/cwd"))
	r.wrapper = []string{"sh", "-c", `cd "$0" && export PWD && exec "$@"`, r.dir + "/cwd"}
	r.send = moverapi.SenderSpec{Dir: "../src/", Target: "../dst/", SyncOptions: moverapi.SyncOptions{Once: true}, Deletion: moverapi.Deletion{Mirror: true}}
	r.startSender().result("")
	if got, err := os.ReadFile(r.dir + "/real/dst/a"); string(got) != "wanted" {
		t.Errorf("the copy holds %q, %v", got, err)
	}
	if _, err := os.Stat(r.dst + "/bystander"); err != nil {
		t.Errorf("a directory that was not named has lost a file: %v", err)
	}

	r.send.Dir = r.dir + "/real/src"
	for _, r.send.Target = range []string{"../src/copy", r.dir + "/cwd/../src/copy", "missing/../../src/copy"} {
		r.startSender().result(moverapi.ReasonInvalidSpec, "inside the other")
	}
}

func TestSyncTakesNoRemoteNameForADirectory(t *testing.T) {
	for target, refused := range map[string]bool{
		"me@backup:/srv/copy": true, "backup:copy": true, "backup:9181/copy": true, "backup:": true, "rsync://backup/copy": true,
		"./backup:copy": false, "/mnt/12:00": false, "copies/12:00": false,
	} {
		err := moverapi.SenderSpec{Dir: "src", Target: target}.Validate()
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "./"+target) {
			t.Errorf("%s: got %v, want refused to be %v", target, err, refused)
		}
	}
}

// A writer may put a file's old time back after the listing, and before rsync looks.
func TestSyncCopiesAWrittenFileWhoseTimeIsPutBack(t *testing.T) {
	r := newRig(t)
	old := time.Now().Add(-time.Hour)
	for path, content := range map[string]string{r.src + "/a": "new", r.dst + "/a": "old"} {
		r.put(path, content)
		must(t, os.Chtimes(path, time.Time{}, old))
	}
	r.startReceiver()
	outcome := r.lie(listed.Entry{Depth: 1, Name: "a", Kind: listed.Regular, Size: 3, MTime: time.Now().UnixNano(), Written: true})
	if got, err := os.ReadFile(r.dst + "/a"); string(got) != "new" {
		t.Errorf("after %+v the copy holds %q, %v", outcome, got, err)
	}
}

// The stand-in, like rsync 3.4.3, fails while there is a file to resume.
func TestSyncStartsOverIfRsyncCannotResume(t *testing.T) {
	r := newRig(t)
	real, err := exec.LookPath("rsync")
	must(t, err)
	r.put(r.dir+"/bin/rsync", "#!/bin/sh\n[ -e .kubestow/sync/partial/big ] && exit 12\nexec '"+real+"' \"$@\"\n")
	must(t, os.Chmod(r.dir+"/bin/rsync", 0o755))
	r.wrapper = []string{"env", "PATH=" + r.dir + "/bin"}
	r.put(r.src+"/big", "begun and ended")
	r.put(r.dst+"/.kubestow/sync/partial/big", "begun")
	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst, SyncOptions: moverapi.SyncOptions{Once: true, GiveUpAfter: 10 * time.Second}}
	r.startSender().result("")
	r.converge()
}
