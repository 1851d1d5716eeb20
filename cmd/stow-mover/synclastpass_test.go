package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	listed "kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The files are those of SQLite in WAL mode, open and then closed. The end-to-end tests start the real one on its copy.
func TestDatabaseAfterALastPass(t *testing.T) {
	for name, policy := range map[string]moverapi.Deletion{"Trash": {}, "Mirror": {Mirror: true}, "Retain": {Retain: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.local()
			r.send.Deletion = policy
			r.put(r.src+"/app.db", listed.SQLiteHeader)
			r.put(r.src+"/app.db-wal", "50 rows")
			r.put(r.src+"/app.db-shm", "their index")
			r.pass()
			r.put(r.src+"/app.db", listed.SQLiteHeader+"400 rows")
			must(t, os.Remove(r.src+"/app.db-wal"))
			must(t, os.Remove(r.src+"/app.db-shm"))
			r.pass()
		})
	}
}

func TestRetainTakesOnlyAStaleJournal(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Retain = true
	for _, name := range []string{"live.db", "gone.db"} {
		r.put(r.src+"/"+name, "SQLite format 3\x00")
		r.put(r.src+"/"+name+"-wal", "log")
	}
	r.put(r.src+"/travel", "no database")
	r.put(r.src+"/travel-journal", "a diary")
	r.startBoth()
	for _, name := range []string{"gone.db", "gone.db-wal", "travel-journal", "live.db-wal"} {
		must(t, os.Remove(r.src+"/"+name))
	}
	r.eventually(func() string {
		_, err := os.Stat(r.dst + "/live.db-wal")
		return unless(err != nil, "the stale log is still there")
	})
	r.wantFiles(5)
}

func TestALastPassHasWhatChangedWhileItRan(t *testing.T) {
	r := newRig(t)
	r.send.Once, r.receive.Once, r.send.BandwidthLimit = true, true, 2*mib
	r.put(r.src+"/app.db", "old")
	r.put(r.src+"/app.db-wal", "stale")
	r.put(r.src+"/big", noise(4*mib))
	receiver, sender := r.startReceiver(), r.startSender()
	receiver.until("the last file to be under way", func(s moverapi.SyncStatus) bool { return s.BytesSent > 500_000 })
	r.put(r.src+"/app.db", "new")
	must(t, os.Remove(r.src+"/app.db-wal"))
	big, err := os.OpenFile(r.src+"/big", os.O_WRONLY, 0)
	must(t, err)
	_, err = big.WriteString("already sent")
	must(t, err)
	must(t, big.Close())
	if sender.result("").SourceChanged || receiver.result("").SourceChanged {
		t.Error("the result says that the source kept changing")
	}
	r.converge()
}

func TestALastPassSaysThatTheSourceKeptChanging(t *testing.T) {
	r := newRig(t)
	r.send.Once, r.receive.Once, r.receive.OnceToken = true, true, "last"
	// At this rate each copy lasts for many writes.
	r.send.BandwidthLimit = 2 * mib
	write := func() error {
		content := make([]byte, mib)
		_, _ = rand.Read(content)
		return os.WriteFile(r.src+"/busy", content, 0o644)
	}
	must(t, write())
	receiver, sender := r.startReceiver(), r.startSender()
	r.eventually(func() string {
		select {
		case <-sender.ended:
			return ""
		default:
			return fmt.Sprintf("the sender has not ended, and the last write gave %v", write())
		}
	})
	for _, s := range []*side{sender, receiver} {
		if !s.result("").SourceChanged {
			t.Errorf("the result of %s is that of a clean pass", s.name)
		}
		r.wantMixed(s.result("").Copy, "kept changing")
	}
	if again := r.startReceiver().result(""); !again.AlreadyDone || !again.SourceChanged {
		t.Errorf("a restart gives %+v", again)
	}
	r.receive.OnceToken = "after the writer has stopped"
	if receiver, sender = r.startReceiver(), r.startSender(); sender.result("").SourceChanged || receiver.result("").SourceChanged {
		t.Error("the result of a clean pass says that the source kept changing")
	}
	if got := sender.result("").Copy; !got.IsPointInTime() || got.Snapshot {
		t.Errorf("after a clean pass: %s", got)
	}
	r.converge()
}

func TestALastPassFindsAWriteThatKeptSizeAndTime(t *testing.T) {
	r := newRig(t)
	old := time.Now().Add(-time.Hour)
	write := func(content string) {
		r.put(r.src+"/a", content)
		must(t, os.Chtimes(r.src+"/a", time.Time{}, old))
	}
	write("one")
	sender, receiver := r.startBoth()
	sender.signal(syscall.SIGKILL)
	receiver.signal(syscall.SIGKILL)
	r.local()
	for _, content := range []string{"two", "ten"} {
		write(content)
		r.pass()
	}
}

func TestALastPassFindsAWriteToAMappedFile(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	var st unix.Statfs_t
	const tmpfs, overlay = 0x01021994, 0x794c7630
	if must(t, unix.Statfs(r.src, &st)); st.Type == tmpfs || st.Type == overlay {
		t.Skip("NOT TESTED: the temporary directory's filesystem writes no pages back")
	}
	r.local()
	r.put(r.src+"/map", strings.Repeat("0", 4096))
	f, err := os.OpenFile(r.src+"/map", os.O_RDWR, 0)
	must(t, err)
	pages, err := unix.Mmap(int(f.Fd()), 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	must(t, f.Close())
	pages[0] = '1'
	// A pass that follows changes does not flush the target's filesystem, which here is the source's too.
	r.send.Once = false
	sender := r.startSender()
	sender.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 })
	sender.signal(syscall.SIGTERM)
	pages[0] = '2'
	must(t, unix.Munmap(pages))
	r.local()
	r.pass()
}
