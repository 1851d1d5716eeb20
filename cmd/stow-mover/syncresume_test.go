package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// noise is content that takes its time on a slow link, as it cannot be compressed.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	return string(content)
}

var interruptions = map[string]func(*rig, *side){
	"cut":    func(r *rig, _ *side) { r.cut() },
	"killed": func(r *rig, receiver *side) { receiver.signal(syscall.SIGKILL); r.startReceiver() },
}

// startBigFile starts one pass that takes 3 s for a file of 12 MiB.
func (r *rig) startBigFile(name string) (sender, receiver *side) {
	content := make([]byte, 12*mib)
	_, _ = rand.Read(content)
	r.put(r.src+"/"+name, string(content))
	r.send.Once, r.send.BandwidthLimit = true, 4*mib
	receiver = r.startReceiver()
	return r.startSender(), receiver
}

// wantResumed is for the sender of that file, interrupted after half of it.
func (s *side) wantResumed() {
	s.Helper()
	if sent := s.result("").BytesSent; sent > 17*mib {
		s.Errorf("sent %d MiB for a file of 12", sent/mib)
	}
	s.converge()
}

func TestSyncResumesABigFile(t *testing.T) {
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.dst+"/dir/big", "old")
			sender, receiver := r.startBigFile("dir/big")
			r.eventually(func() string {
				names, _ := filepath.Glob(r.dst + "/.kubestow/sync/tmp/*")
				var st unix.Stat_t
				return unless(len(names) == 1 && unix.Stat(names[0], &st) == nil && st.Size > 6*mib, "half has not come")
			})
			r.arrives("dir/big", "old")
			interrupt(r, receiver)
			sender.wantResumed()
		})
	}
}

func TestAFirstCopyShowsNoHalfFileAndResumes(t *testing.T) {
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			sender, receiver := r.startBigFile("big")
			r.eventually(func() string {
				info, err := os.Stat(r.dst + "/.kubestow/sync/first/big")
				return unless(err == nil && info.Size() > 6*mib, "half has not come")
			})
			interrupt(r, receiver)
			r.eventually(func() string {
				info, err := os.Stat(r.dst + "/big")
				if err == nil && info.Size() != 12*mib {
					t.Fatalf("the target shows %d bytes of the file", info.Size())
				}
				return unless(err == nil, "it has not come")
			})
			sender.wantResumed()
		})
	}
}

func TestAFirstCopyReplacesWhatCameMeanwhile(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/a", noise(2*mib))
	r.put(r.src+"/dir/b", "the source's")
	r.send.Once, r.send.BandwidthLimit = true, 2*mib
	receiver, sender := r.startReceiver(), r.startSender()
	receiver.until("the first file to be under way", func(s moverapi.SyncStatus) bool { return s.BytesSent > 100_000 })
	r.put(r.dst+"/dir/b", "another's")
	sender.result("")
	r.converge()
}

// In a container, rsync dies with the receiver and cannot tidy up.
func TestSyncResumesAFirstCopyWhoseRsyncWasKilled(t *testing.T) {
	r := newRig(t)
	content := make([]byte, 4*mib)
	_, _ = rand.Read(content)
	r.put(r.src+"/dir/big", string(content))
	r.receive.Deletion.Retain = true
	const stage = "/.kubestow/sync/first/"
	r.put(r.dst+stage+"dir/big", string(content[:3*mib]))
	// The source no longer has these, so only what is published of them stays.
	for name, mtime := range map[string]time.Time{"whole": time.Now().Add(-time.Hour), "cut": time.Now(), "given-up": time.Unix(0, 0)} {
		r.put(r.dst+stage+"dir/"+name, "retained")
		must(t, os.Chtimes(r.dst+stage+"dir/"+name, mtime, mtime))
	}
	r.put(r.dst+"/.kubestow/sync/state.json", fmt.Sprintf(`{"version": 1, "firstCopy": %d}`, time.Now().Add(-time.Minute).UnixNano()))
	sender, _ := r.startBoth()
	r.arrives("dir/big", string(content))
	r.arrives("dir/whole", "retained")
	r.wantFiles(2)
	if sent := sender.now().BytesSent; sent > 2*mib {
		t.Errorf("sent %d bytes for the last MiB", sent)
	}
}

// rsync resumes a partial file in place. Up to 3.4.1, if it may not write that, it opens the target's own file.
func TestSyncResumesAReadOnlyPartialFile(t *testing.T) {
	for name, mode := range map[string]os.FileMode{"read-only": 0o444, "writable": 0o644} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.src+"/dir/a", "begun and ended")
			r.put(r.dst+"/dir/a", "old")
			r.put(r.dst+"/.kubestow/sync/partial/a", "begun")
			must(t, os.Link(r.dst+"/dir/a", r.dir+"/old"))
			must(t, os.Chmod(r.dst+"/.kubestow/sync/partial/a", 0o444))
			must(t, os.Chmod(r.src+"/dir/a", mode))
			must(t, os.Chmod(r.dst+"/dir/a", mode))
			r.unprivileged()
			r.send.Once, r.receive.Once = true, true
			r.startReceiver()
			r.startSender().result("")
			r.converge()
			if old, err := os.ReadFile(r.dir + "/old"); string(old) != "old" {
				t.Errorf("the file was written in place: %q, %v", old, err)
			}
		})
	}
}
