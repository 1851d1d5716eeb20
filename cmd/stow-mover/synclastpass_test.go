package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/moverapi"
)

func TestDatabaseAfterALastPass(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skipf("NOT TESTED: %v", err)
	}
	for name, policy := range map[string]moverapi.Deletion{"Trash": {}, "Mirror": {Mirror: true}, "Retain": {Retain: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.local()
			r.send.Deletion = policy
			app := exec.CommandContext(t.Context(), "sqlite3", "-batch", "-bail", r.src+"/app.db")
			in, err := app.StdinPipe()
			must(t, err)
			out, err := app.StdoutPipe()
			must(t, err)
			must(t, app.Start())
			const insert = "with recursive n(i) as (select 1 union select i+1 from n where i < %d) insert into rows select randomblob(3000) from n;\n"
			_, err = fmt.Fprintf(in, "pragma journal_mode=wal; create table rows(body);\n"+insert+"select 'done';\n", 50)
			must(t, err)
			for lines := bufio.NewScanner(out); lines.Text() != "done"; {
				if !lines.Scan() {
					t.Fatal("sqlite3 has ended")
				}
			}
			r.pass()
			if info, err := os.Stat(r.dst + "/app.db-wal"); err != nil || info.Size() == 0 {
				t.Fatalf("the copy of the open database has no log: %v", err)
			}
			_, err = fmt.Fprintf(in, insert, 350)
			must(t, err)
			must(t, in.Close())
			must(t, app.Wait())
			r.pass()
			got, err := exec.Command("sqlite3", r.dst+"/app.db", "select count(*) from rows; pragma integrity_check").CombinedOutput()
			if string(got) != "400\nok\n" {
				t.Errorf("the copy of 400 rows gives %q, %v", got, err)
			}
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
	r.put(r.src+"/big", strings.Repeat("x", 4*mib))
	receiver, sender := r.startReceiver(), r.startSender()
	receiver.until("the last file to be under way", func(s moverapi.SyncStatus) bool { return s.BytesSent > 500_000 })
	r.put(r.src+"/app.db", "new")
	must(t, os.Remove(r.src+"/app.db-wal"))
	big, err := os.OpenFile(r.src+"/big", os.O_WRONLY, 0)
	must(t, err)
	_, err = big.WriteString("already sent")
	must(t, err)
	must(t, big.Close())
	sender.result("")
	receiver.result("")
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
