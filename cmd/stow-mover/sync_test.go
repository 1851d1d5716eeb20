package main

import (
	"crypto/x509/pkix"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

func needNotifications(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has inotify")
	}
}

// plantOddities makes one of everything that a copy could get wrong.
func (r *rig) plantOddities(dir string) {
	for _, name := range []string{
		"new\nline", "-rf", "--delete", "*", "a?[b]", `back\slash`, `both\*`, "#hash", ";semi", " space ", "ünï", "$(x)", "a:b",
		strings.Repeat("n", 255), "deep/.kubestow/x", "deep/lost+found/x", "*dir/[x]/file",
	} {
		r.put(dir+"/"+name, name)
	}
	if runtime.GOOS == "linux" {
		r.put(dir+"/\xff\xfe", "not UTF-8")
		must(r.T, unix.Setxattr(dir+"/-rf", "user.note", []byte("kept"), 0))
		// The owner, user 1234, the group, the mask and others.
		acl := "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\xd2\x04\x00\x00" +
			"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
		must(r.T, unix.Setxattr(dir+"/#hash", "system.posix_acl_access", []byte(acl), 0))
	}
	r.put(dir+"/sparse", "start")
	must(r.T, os.Truncate(dir+"/sparse", 16*mib))
	must(r.T, os.Symlink("/etc/passwd", dir+"/absolute"))
	must(r.T, os.Symlink("../nowhere", dir+"/dangling"))
	must(r.T, os.Link(dir+"/--delete", dir+"/deep/linked"))
	must(r.T, syscall.Mkfifo(dir+"/fifo", 0o600))
	must(r.T, os.Mkdir(dir+"/empty", 0o700))
	must(r.T, os.Chtimes(dir+"/a:b", time.Time{}, time.Unix(1, 2)))
	if os.Geteuid() == 0 {
		must(r.T, os.Chown(dir+"/ünï", 1234, 5678))
	}
	must(r.T, os.Chmod(dir+"/ünï", 0o751|os.ModeSetuid))
}

func TestSyncIsFaithfulInFullAndSmallPasses(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.plantOddities(r.src)
	before := describeTree(r.src)
	sender, receiver := r.startBoth()
	r.converge()
	if diff := cmp.Diff(before, describeTree(r.src)); diff != "" {
		t.Errorf("the source has changed:\n%s", diff)
	}
	r.plantOddities(r.dir + "/more")
	must(t, os.Rename(r.dir+"/more", r.src+"/more"))
	r.converge()
	r.put(r.src+"/more/deep/linked", "through one of two names")
	r.converge()
	for _, path := range []string{"/sparse", "/more/sparse"} {
		var st unix.Stat_t
		if must(t, unix.Stat(r.dst+path, &st)); st.Blocks*512 > mib {
			t.Errorf("%s takes %d blocks", path, st.Blocks)
		}
	}
	for _, s := range []*side{sender, receiver} {
		status := s.until("no lag", func(s moverapi.SyncStatus) bool { return s.Lag == 0 && s.Phase == moverapi.PhaseIdle })
		if status.FullPasses != 1 || status.Passes < 3 || status.FailedPasses != 0 || status.BytesSent < 16*mib || status.LastPass.Full {
			t.Errorf("want one full pass and then small ones: %+v", status)
		}
	}
}

func TestSyncKeepsUpWithLinksAndHiddenWrites(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.put(r.src+"/a", "one")
	r.startBoth()
	info, err := os.Stat(r.src + "/a")
	must(t, err)
	rewrite := func(name, content string) {
		r.put(r.dir+"/temp", content)
		must(t, os.Chtimes(r.dir+"/temp", time.Time{}, info.ModTime()))
		must(t, os.Rename(r.dir+"/temp", r.src+"/"+name))
	}
	for _, step := range []func(){
		func() { rewrite("a", "two") },
		func() { must(t, os.Link(r.src+"/a", r.src+"/b")) },
		func() { rewrite("b", "two") },
		func() { must(t, os.Link(r.src+"/a", r.src+"/c")) },
		func() { r.put(r.src+"/c", "three"); must(t, os.Remove(r.src+"/c")) },
	} {
		step()
		r.converge()
	}
}

func TestSyncToADirectory(t *testing.T) {
	r := newRig(t)
	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst, SyncOptions: moverapi.SyncOptions{Once: true}, Deletion: moverapi.Deletion{Retain: true}}
	r.put(r.src+"/a", "one")
	r.put(r.src+"/b", "gone")
	second := time.Now().Add(-time.Hour).Truncate(time.Second)
	must(t, os.Chtimes(r.src+"/a", time.Time{}, second.Add(1)))
	r.startSender().result("")
	r.put(r.src+"/a", "two")
	must(t, os.Chtimes(r.src+"/a", time.Time{}, second.Add(2)))
	must(t, os.Remove(r.src+"/b"))
	r.startSender().result("")
	r.arrives("a", "two")
	r.arrives("b", "gone")
	r.send.Deletion = moverapi.Deletion{Mirror: true}
	r.startSender().result("")
	r.converge()

	r.send.Target = r.src + "/inner/copy"
	r.startSender().result(moverapi.ReasonInvalidSpec, "inside the other")
	r.send.Dir, r.send.Target = r.dir+"/typo", r.dst
	r.startSender().result(moverapi.ReasonSourceUnreadable, "typo")
	r.converge()
}

func TestSyncAsNonRoot(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.put(r.src+"/locked/inner/a", "one")
	r.put(r.src+"/locked/b", "two")
	r.put(r.src+"/locked/c", "three")
	for _, path := range []string{"/locked/inner/a", "/locked/inner", "/locked", ""} {
		must(t, os.Chmod(r.src+path, 0o555))
	}
	uid := r.unprivileged()
	sender, receiver := r.startBoth()
	r.converge()
	must(t, os.Chmod(r.src+"/locked", 0o755))
	must(t, os.Chmod(r.src+"/locked/inner", 0o755))
	must(t, os.RemoveAll(r.src+"/locked/inner"))
	must(t, os.Chmod(r.src+"/locked", 0o555))
	r.put(r.src+"/locked/b", "changed")
	r.converge()

	// A read error fails the pass, and others' changes still arrive.
	r.put(r.src+"/locked/c", "secret")
	r.converge()
	sender.signal(syscall.SIGTERM)
	r.put(r.src+"/locked/c", "new secret")
	r.send.GiveUpAfter = time.Hour
	must(t, os.Chmod(r.src+"/locked/c", 0))
	sender = r.startSender()
	passes := receiver.until("the error", fails(moverapi.ReasonSourceUnreadable)).Passes
	r.put(r.src+"/locked/b", "meanwhile")
	r.arrives("locked/b", "meanwhile")
	if status := receiver.now(); status.Passes != passes || status.Lag == 0 || status.Problem == nil {
		t.Errorf("a pass without the unreadable file counts as complete: %+v", status)
	}
	sender.signal(syscall.SIGTERM)
	r.send.GiveUpAfter = 200 * time.Millisecond
	r.startSender().result(moverapi.ReasonSourceUnreadable, fmt.Sprint("uid ", uid), "spec.pod.securityContext", "locked/c")
}

// An application that starts with its Sync makes its private directory after the first pass.
func TestASenderThatIsDeniedLaterEnds(t *testing.T) {
	r := newRig(t)
	r.unprivileged()
	sender, _ := r.startBoth()
	must(t, os.Mkdir(r.src+"/pgdata", 0))
	if sender.result(moverapi.ReasonSourceUnreadable, "pgdata").Source == nil {
		t.Error("the result does not say whose the source is")
	}
}

func TestSyncIntoAnotherUsersRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a directory that is another user's")
	}
	r := newRig(t)
	r.put(r.src+"/a", "one")
	r.unprivileged()
	must(t, os.Mkdir(r.dst, 0o755))
	r.startReceiver().result(moverapi.ReasonTargetUnwritable, "uid 65532", "spec.pod.securityContext")
	must(t, os.Chmod(r.dst, 0o777))
	_, receiver := r.startBoth()
	r.put(r.src+"/b", "two")
	r.arrives("b", "two")
	if status := receiver.until("a second pass", func(s moverapi.SyncStatus) bool { return s.Passes > 1 }); status.FailedPasses > 0 {
		t.Errorf("passes have failed: %+v", status)
	}
}

func TestSyncWarnsOfAVanishedFile(t *testing.T) {
	r := newRig(t)
	r.send.Once, r.receive.Once, r.send.BandwidthLimit = true, true, 2*mib
	r.put(r.src+"/a", noise(4*mib))
	r.put(r.src+"/z", "vanishes")
	r.receive.AwaitBarrier = time.Minute
	receiver, sender := r.startReceiver(), r.startSender()
	receiver.until("the first file to be under way", func(s moverapi.SyncStatus) bool { return s.BytesSent > 100_000 })
	must(t, os.Remove(r.src+"/z"))
	if result := sender.result(""); result.LastPass.Duration < 1500*time.Millisecond {
		t.Errorf("4 MiB at 2 MiB/s took %s", result.LastPass.Duration)
	}
	receiver.until("the warning", warns(moverapi.WarningFilesChanged))
}

func TestSyncConvergesWithoutNotifications(t *testing.T) {
	t.Run("off", func(t *testing.T) {
		r := newRig(t)
		r.send.Poll = true
		_, receiver := r.startBoth()
		r.put(r.src+"/a", "one")
		r.converge()
		if status := receiver.now(); status.Lag == 0 || status.Passes != status.FullPasses {
			t.Errorf("want only full passes, and a lag: %+v", status)
		}
	})
	t.Run("missed", func(t *testing.T) {
		r := newRig(t)
		r.send.FullPassEvery = 300 * time.Millisecond
		r.put(r.src+"/a", "one")
		must(t, os.Link(r.src+"/a", r.dir+"/unwatched"))
		r.startBoth()
		r.put(r.dir+"/unwatched", "two")
		r.arrives("a", "two")
	})
	for limit, value := range map[string]int{"max_inotify_watches": 2, "max_inotify_instances": 0} {
		t.Run(limit, func(t *testing.T) {
			r := newRig(t)
			r.put(r.src+"/a/b/c/file", "one")
			receiver := r.startReceiver()
			// The limit is that of a user namespace of the sender's own.
			r.wrapper = []string{"unshare", "--user", "--map-root-user", "sh", "-c", fmt.Sprintf(`echo %d >/proc/sys/user/%s && exec "$@"`, value, limit), "sh"}
			if out, err := exec.Command(r.wrapper[0], append(r.wrapper[1:], "true")...).CombinedOutput(); err != nil {
				t.Skipf("NOT TESTED: exhausting inotify needs a user namespace: %v: %s", err, out)
			}
			r.startSender().until("the warning", warns(moverapi.WarningNoNotifications))
			receiver.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 && warns(moverapi.WarningNoNotifications)(s) })
			r.put(r.src+"/a/b/c/file", "two")
			r.arrives("a/b/c/file", "two")
		})
	}
	t.Run("overflowing", func(t *testing.T) {
		needNotifications(t)
		r := newRig(t)
		r.fill(r.src, 2)
		sender, _ := r.startBoth()
		var queue int
		text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
		must(t, err)
		_, err = fmt.Sscan(string(text), &queue)
		must(t, err)
		must(t, sender.cmd.Process.Signal(syscall.SIGSTOP))
		for i := range 2 * queue {
			_ = os.Chmod(fmt.Sprintf("%s/%03d", r.src, i%2), 0o600)
		}
		_ = os.WriteFile(r.src+"/unheard", nil, 0o644)
		must(t, sender.cmd.Process.Signal(syscall.SIGCONT))
		r.arrives("unheard", "")
	})
}

func TestSyncNeedsTheRightCertificates(t *testing.T) {
	stranger, err := peercert.NewAuthority("stranger", 0)
	must(t, err)
	for name, spoil := range map[string]func(*rig){
		"sender of another CA":   func(r *rig) { r.issue(r.send.TLSDir, stranger, peercert.Request{Client: true}) },
		"receiver of another CA": func(r *rig) { r.issue(r.receive.TLSDir, stranger, peercert.Request{Hosts: []string{serverName}}) },
		"a server's as sender":   func(r *rig) { r.send.TLSDir = r.receive.TLSDir },
		"another server name":    func(r *rig) { r.send.ServerName = "other.example" },
		"another client name": func(r *rig) {
			r.receive.ClientName = "sender"
			r.issue(r.send.TLSDir, r.authority, peercert.Request{Subject: pkix.Name{CommonName: "other"}, Client: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.src+"/a", "secret")
			spoil(r)
			receiver, sender := r.startReceiver(), r.startSender()
			status := sender.until("the refusal", fails(moverapi.ReasonUnauthorized))
			if receiver.until("the warning", warns(moverapi.WarningPeerRefused)); status.BytesSent != 0 || countFiles(r.dst) != 0 {
				t.Errorf("something was sent: %+v", status)
			}
			if strings.Contains(name, "CA") {
				r.renew()
				r.arrives("a", "secret")
			}
		})
	}
}

func TestSyncTakesOneSenderAndOneReceiver(t *testing.T) {
	r := newRig(t)
	r.startBoth()
	r.send.GiveUpAfter = time.Millisecond
	r.startSender().result(moverapi.ReasonTargetBusy, "another sender")
	r.startReceiver().result(moverapi.ReasonTargetBusy, "another receiver")
}

func TestSyncTriggers(t *testing.T) {
	t.Run("schedule", func(t *testing.T) {
		r := newRig(t)
		r.send.Schedule, r.receive.Schedule = "@every 1s", "@every 1s"
		_, receiver := r.startBoth()
		r.put(r.src+"/a", "one")
		r.arrives("a", "one")
		if status := receiver.now(); status.Passes != status.FullPasses {
			t.Errorf("want only full passes: %+v", status)
		}
	})
	t.Run("suspend", func(t *testing.T) {
		r := newRig(t)
		r.receive.Suspend = true
		r.put(r.src+"/a", "one")
		receiver, sender := r.startReceiver(), r.startSender()
		sender.until("the suspension", func(s moverapi.SyncStatus) bool { return s.Phase == moverapi.PhaseSuspended && s.Lag > time.Second })
		if receiver.signal(syscall.SIGTERM); countFiles(r.dst) != 0 {
			t.Error("a suspended receiver has copied")
		}
		r.receive.Suspend = false
		r.startReceiver()
		r.arrives("a", "one")
	})
	t.Run("manual", func(t *testing.T) {
		r := newRig(t)
		r.send.Once, r.receive.Once = true, true
		for _, token := range []string{"first", "second"} {
			r.receive.OnceToken = token
			r.put(r.src+"/a", token)
			receiver, sender := r.startReceiver(), r.startSender()
			if got, sent := receiver.result(""), sender.result(""); got.Passes != 1 || sent.Passes != 1 || got.AlreadyDone {
				t.Errorf("want one pass: %+v, %+v", got, sent)
			}
			r.arrives("a", token)
			if !r.startReceiver().result("").AlreadyDone {
				t.Error("the token ran twice")
			}
		}
	})
}
