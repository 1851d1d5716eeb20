package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// inBothMethods runs a test with a pass that returns the bytes sent: from the volume, and from a snapshot.
func inBothMethods(t *testing.T, test func(r *rig, pass func() int64)) {
	t.Run("Direct", func(t *testing.T) {
		r := newRig(t)
		r.send.Once = true
		r.startReceiver()
		test(r, func() int64 {
			defer r.wantSame("")
			return r.startSender().result("").BytesSent
		})
	})
	t.Run("Snapshot", func(t *testing.T) {
		r := newRig(t)
		r.startReceiver()
		test(r, func() int64 { return r.snapshotPass().BytesSent })
	})
}

func TestOnlyChangedPagesAreSent(t *testing.T) {
	inBothMethods(t, func(r *rig, pass func() int64) {
		const page, pages, changed = 4 << 10, 10_000, 100
		r.put(r.src+"/dir/app.db", noise(page*pages))
		pass()
		f, err := os.OpenFile(r.src+"/dir/app.db", os.O_WRONLY, 0)
		must(r.T, err)
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(pages)[:changed] {
			_, err := f.WriteAt([]byte(noise(page)), int64(i)*page)
			must(r.T, err)
		}
		must(r.T, f.Close())
		if sent := pass(); sent > changed*page*5/4 {
			r.Errorf("sent %d bytes for %d that changed", sent, changed*page)
		}
	})
}

func TestWhatIsRenamedIsNotSentAgain(t *testing.T) {
	inBothMethods(t, func(r *rig, pass func() int64) {
		// They have one size and one time, so only their content tells them apart.
		mtime := time.Now().Add(-time.Hour)
		write := func(name string) {
			r.put(r.src+name, noise(mib))
			must(r.T, os.Chtimes(r.src+name, time.Time{}, mtime))
		}
		for _, name := range []string{"/old/a", "/old/b", "/old/deep/c", "/disk", "/gone"} {
			write(name)
		}
		r.put(r.src+"/log", noise(2*mib))
		pass()
		must(r.T, os.Rename(r.src+"/old", r.src+"/new"))
		must(r.T, os.Rename(r.src+"/disk", r.src+"/new/deep/0"))
		must(r.T, os.Rename(r.src+"/log", r.src+"/log.1"))
		r.put(r.src+"/log", "begun again")
		if sent := pass(); sent > 6*mib/100 {
			r.Errorf("sent %d bytes for 6 MiB that were renamed", sent)
		}
		r.wantKept("trash", "old/a")

		must(r.T, os.Remove(r.src+"/gone"))
		write("/look-alike")
		pass()
	})
}

func TestNoNameGoesBeforeItsReplacementHasCome(t *testing.T) {
	for name, c := range map[string]struct{ old, now string }{
		"a new version under a new name": {"v1.iso", "v2.iso"},
		"a file in place of a directory": {"disk/part", "disk"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.receive.Deletion.Mirror, r.send.Once, r.send.BandwidthLimit = true, true, 2*mib
			r.put(r.src+"/"+c.old, "old")
			r.startReceiver()
			r.startSender().result("")
			top, _, _ := strings.Cut(c.old, "/")
			must(t, os.RemoveAll(r.src+"/"+top))
			r.put(r.src+"/"+c.now, noise(3*mib))
			sender := r.startSender()
			sender.until("the file to be under way", func(s moverapi.SyncStatus) bool { return s.BytesSent > mib/4 })
			_, oldErr := os.Stat(r.dst + "/" + c.old)
			if info, err := os.Stat(r.dst + "/" + c.now); oldErr != nil && (err != nil || info.Size() != 3*mib) {
				t.Errorf("the target has neither name: %v, %v", oldErr, err)
			}
			sender.result("")
			r.wantSame("")
		})
	}
}

func TestALimitedLinkIsCompressed(t *testing.T) {
	r := newRig(t)
	var text strings.Builder
	for i := 0; text.Len() < 4*mib; i++ {
		fmt.Fprintf(&text, "INSERT INTO accounts VALUES (%d, 'nobody');\n", i)
	}
	r.send.Once = true
	r.startReceiver()
	for _, r.send.BandwidthLimit = range []int64{0, 8 * mib} {
		r.put(fmt.Sprint(r.src, "/dump-", r.send.BandwidthLimit), text.String())
		if sent := r.startSender().result("").BytesSent; (sent < mib) != (r.send.BandwidthLimit > 0) {
			t.Errorf("with a limit of %d, sent %d bytes for 4 MiB of text", r.send.BandwidthLimit, sent)
		}
		r.wantSame("")
	}
}
