package main

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// pad makes the source large enough for its periodic full passes to roll.
func (r *rig) pad() {
	for i := range 21 {
		r.fill(fmt.Sprintf("%s/pad/%d/%d", r.src, i%3, i), 100)
	}
	r.send.FullPassEvery = 200 * time.Millisecond
}

// startRolling returns once a rolling pass has ended.
func (r *rig) startRolling() (receiver *side, status moverapi.SyncStatus) {
	_, receiver = r.startBoth()
	return receiver, receiver.awaitRolling(1)
}

func (s *side) awaitRolling(more int64) moverapi.SyncStatus {
	s.Helper()
	s.put(s.src+"/busy", "1") // One change keeps the source busy for a minute.
	want := s.now().RollingPasses + more
	return s.until("a rolling pass", func(status moverapi.SyncStatus) bool { return status.RollingPasses >= want })
}

func TestARollingPassFindsWhatNoNotificationTold(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.pad()
	r.plantOddities(r.src)
	must(t, os.Link(r.src+"/pad/0/0/000", r.dir+"/unwatched"))
	must(t, os.Link(r.src+"/pad/1/1/000", r.src+"/pad/2/20/linked"))
	receiver, _ := r.startRolling()
	// Under the barrier no rsync runs, which could fail and bring on a full pass.
	spoil := func(id string, how func()) (fullPasses int64) {
		held := receiver.pause(id, time.Minute)
		before := receiver.now()
		how()
		receiver.release(held, true)
		r.converge()
		return receiver.awaitRolling(1).FullPasses - before.FullPasses
	}
	if full := spoil("files", func() {
		r.put(r.dir+"/unwatched", "written through another name")
		r.put(r.dst+"/stray", "")
		r.put(r.dst+"/pad/2/2/stray/file", "")
		r.put(r.dst+"/pad/2/5/005", "spoilt")
		must(t, os.Chmod(r.dst+"/pad/1/4/004", 0o600))
		must(t, unix.Removexattr(r.dst+"/-rf", "user.note"))
		must(t, os.Rename(r.dst+"/pad/0/3", r.dir+"/taken"))
	}); full != 0 {
		t.Errorf("it took %d full passes", full)
	}
	spoil("links", func() {
		must(t, os.Remove(r.dst+"/pad/2/20/linked"))
		must(t, os.Remove(r.dst+"/pad/0/6/000"))
		must(t, os.Link(r.dst+"/pad/1/7/000", r.dst+"/pad/0/6/000"))
	})
}

func TestARollingPassKeepsWhatItShould(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.receive.Deletion.Mirror, r.receive.Exclude = true, []string{"*.tmp", "cache/"}
	r.pad()
	r.put(r.src+"/pad/cache/a", "not to be copied")
	r.put(r.dst+"/pad/0/0/own.tmp", "kept")
	r.put(r.dst+"/pad/1/cache/own", "kept")
	receiver, before := r.startRolling()
	r.put(r.dst+"/.kubestow/sync/partial/abandoned", "")
	began := time.Now()
	after := receiver.awaitRolling(2)
	if after.FullPasses != before.FullPasses || after.FilesDeleted > 0 {
		t.Errorf("went from %+v to %+v", before, after)
	}
	r.arrives("pad/0/0/own.tmp", "kept")
	r.arrives("pad/1/cache/own", "kept")
	for _, name := range []string{"pad/cache", ".kubestow/sync/partial/abandoned"} {
		if _, err := os.Stat(r.dst + "/" + name); err == nil {
			t.Errorf("the target has %s", name)
		}
	}

	text, err := os.ReadFile(r.dst + "/.kubestow/sync/state.json")
	must(t, err)
	var state struct{ Clock int64 }
	if err := json.Unmarshal(text, &state); err != nil || state.Clock < began.UnixNano() {
		t.Errorf("a restart would read again all files since %s: %v", time.Unix(0, state.Clock), err)
	}
}

func TestARollingPassStopsAtTheGuard(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.receive.Deletion = moverapi.Deletion{Mirror: true, MaxDelete: "50"}
	r.pad()
	receiver, _ := r.startRolling()
	held := receiver.pause("strays", time.Minute)
	before := countFiles(r.dst)
	for i := range 21 {
		r.fill(fmt.Sprintf("%s/pad/%d/%d/theirs", r.dst, i%3, i), 3)
	}
	receiver.release(held, true)
	receiver.result(moverapi.ReasonTooManyDeletions)
	if deleted := before + 63 - countFiles(r.dst); deleted > moverapi.AlwaysDeletable {
		t.Errorf("it deleted %d files slice by slice, which a full pass would have refused", deleted)
	}
}

func TestARollingPassKeepsTheWatches(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.pad()
	receiver, _ := r.startRolling()
	// It keeps moving between directories that the pass has been to and those still to come.
	at, moves := "pad/0/0", 0
	receiver.until("two rolling passes", func(s moverapi.SyncStatus) bool {
		moves++
		to := fmt.Sprintf("pad/%d/moved", moves%3)
		must(t, os.Rename(r.src+"/"+at, r.src+"/"+to))
		r.eventually(func() string { return unless(countFiles(r.dst+"/"+to) == 100, "it has not been copied") })
		at = to
		return s.RollingPasses > 2
	})
	for _, name := range []string{"busy", "pad/1/1/001", "pad/2/2/001", at + "/001"} {
		// With its size and time unchanged, only a notification tells of it.
		info, err := os.Stat(r.src + "/" + name)
		must(t, err)
		r.put(r.dir+"/temp", "x")
		must(t, os.Chtimes(r.dir+"/temp", time.Time{}, info.ModTime()))
		must(t, os.Rename(r.dir+"/temp", r.src+"/"+name))
		r.arrives(name, "x")
	}
}
