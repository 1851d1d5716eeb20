package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// mirrored starts with a copy of files that differ in size, and so are no rename of one another.
func mirrored(t *testing.T, dir string, files int) *rig {
	r := newRig(t)
	r.local()
	r.send.Deletion.Mirror = true
	r.put(r.src+"/stays", "")
	for i := range files {
		r.put(fmt.Sprintf("%s/%s/%03d", r.src, dir, i), strings.Repeat("x", 100+i))
	}
	r.pass()
	return r
}

func (r *rig) removeRange(dir string, from, to int) {
	for i := from; i < to; i++ {
		must(r.T, os.Remove(fmt.Sprintf("%s/%s/%03d", r.src, dir, i)))
	}
}

// upload makes files that are no rename of any in a directory of another name.
func (r *rig) upload(dir string, files int) {
	for i := range files {
		r.put(fmt.Sprintf("%s/%s/%03d", r.src, dir, i), strings.Repeat("x", int(guard.IDOf(dir)%50)*100+i))
	}
}

func (r *rig) wantTrip(reason moverapi.Reason, pending int64) {
	r.Helper()
	before := countFiles(r.dst)
	if got := r.startSender().result(reason).Guard.Pending; got != pending {
		r.Errorf("the guard shows %d files, want %d", got, pending)
	}
	r.wantFiles(before)
}

func TestRenamedDirectoryIsNoMassDeletion(t *testing.T) {
	r := mirrored(t, "new", 50)
	must(t, os.Rename(r.src+"/new", r.src+"/sorted"))
	r.pass()
	for i := range 50 {
		must(t, os.Rename(fmt.Sprintf("%s/sorted/%03d", r.src, i), fmt.Sprintf("%s/sorted/%d.jpg", r.src, i)))
	}
	r.pass()
	must(t, os.RemoveAll(r.src+"/sorted"))
	r.wantTrip(moverapi.ReasonTooManyDeletions, 50)
}

func TestARenameTripsNoGuardWhileFollowing(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.fill(r.src+"/0", 50)
	r.startBoth()
	for i := range 3 {
		must(t, os.Rename(fmt.Sprint(r.src, "/", i), fmt.Sprint(r.src, "/", i+1)))
		r.converge()
	}
}

// rsync copies the new name of a directory that is renamed after the listing, and leaves the old one.
func TestARenameDuringTheLastPassTripsNoGuard(t *testing.T) {
	r := mirrored(t, "old", 30)
	must(t, os.Rename(r.src+"/old", r.src+"/new"))
	must(t, os.Mkdir(r.dst+"/new", 0o755))
	for i := range 30 {
		must(t, os.Link(fmt.Sprintf("%s/old/%03d", r.dst, i), fmt.Sprintf("%s/new/%03d", r.dst, i)))
	}
	r.pass()
}

func TestNewFilesDoNotHideALoss(t *testing.T) {
	r := mirrored(t, "docs", 30)
	r.removeRange("docs", 0, 30)
	for i := range 30 {
		r.put(fmt.Sprintf("%s/docs/%03d.enc", r.src, i), strings.Repeat("?", 100+i))
	}
	r.wantTrip(moverapi.ReasonTooManyDeletions, 30)
}

func TestShortLivedFilesTripNoGuard(t *testing.T) {
	t.Run("following", func(t *testing.T) {
		r := newRig(t)
		r.receive.Deletion.Mirror = true
		r.fill(r.src, 50)
		r.startBoth()
		for i := range 15 {
			r.put(r.src+"/app.db-journal", fmt.Sprint(i))
			r.converge()
			must(t, os.Remove(r.src+"/app.db-journal"))
			r.converge()
		}
	})
	t.Run("turning over", func(t *testing.T) {
		r := mirrored(t, "docs", 5)
		for i := range 3 {
			must(t, os.RemoveAll(fmt.Sprint(r.src, "/cache", i-1)))
			r.upload(fmt.Sprint("cache", i), 40)
			r.pass()
		}
	})
	t.Run("but not old ones that were moved in", func(t *testing.T) {
		r := mirrored(t, "docs", 5)
		r.fill(r.src+"/restored", 20)
		for i := range 20 {
			must(t, os.Chtimes(fmt.Sprintf("%s/restored/%03d", r.src, i), time.Time{}, time.Now().Add(-2*time.Hour)))
		}
		r.pass()
		must(t, os.RemoveAll(r.src+"/restored"))
		r.upload("encrypted", 20)
		r.wantTrip(moverapi.ReasonTooManyDeletions, 20)
	})
	t.Run("WAL segments of any age", func(t *testing.T) {
		r := mirrored(t, "pgdata/pg_wal", 60)
		r.removeRange("pgdata/pg_wal", 0, 40)
		r.pass()
		must(t, os.RemoveAll(r.src+"/pgdata"))
		r.wantTrip(moverapi.ReasonTooManyDeletions, 20)
	})
	t.Run("a spool", func(t *testing.T) {
		r := newRig(t)
		r.startBoth()
		r.put(r.src+"/job", "")
		r.converge()
		must(t, os.Remove(r.src+"/job"))
		r.converge()
	})
}

func TestLosingYoungFilesTripsTheGuard(t *testing.T) {
	t.Run("at once", func(t *testing.T) {
		r := mirrored(t, "docs", 5)
		r.upload("photos", 40)
		r.pass()
		must(t, os.RemoveAll(r.src+"/photos"))
		r.wantTrip(moverapi.ReasonTooManyDeletions, 40)
		r.send.Deletion.Resume = "1"
		r.pass()
	})
	t.Run("one by one, beside a busy database", func(t *testing.T) {
		r := newRig(t)
		r.receive.Deletion.Mirror = true
		r.put(r.src+"/app.db", "")
		_, receiver := r.startBoth()
		r.upload("photos", 40)
		r.converge()
		for i := range moverapi.AlwaysDeletable {
			r.removeRange("photos", i, i+1)
			r.put(r.src+"/app.db-journal", fmt.Sprint(i))
			r.put(fmt.Sprint(r.src, "/pg_wal/", i), "")
			r.converge()
			must(t, os.Remove(r.src+"/app.db-journal"))
			r.converge()
		}
		must(t, os.RemoveAll(r.src+"/photos"))
		receiver.result(moverapi.ReasonTooManyDeletions)
		if left := countFiles(r.dst + "/photos"); left != 30 {
			t.Errorf("%d of 40 photos are left, want 30", left)
		}
	})
}

func TestAResumeApprovesWhatWasShown(t *testing.T) {
	r := mirrored(t, "docs", 100)
	r.removeRange("docs", 0, 20)
	r.wantTrip(moverapi.ReasonTooManyDeletions, 20)
	// As many as were shown, but others.
	r.fill(r.src+"/docs", 20)
	r.removeRange("docs", 20, 40)
	r.send.Deletion.Resume = "1"
	r.wantTrip(moverapi.ReasonTooManyDeletions, 20)
	r.removeRange("docs", 40, 70)
	r.send.Deletion.Resume = "2"
	r.wantTrip(moverapi.ReasonTooManyDeletions, 50)
	r.wantTrip(moverapi.ReasonTooManyDeletions, 50)
	r.send.Deletion.Resume = "3"
	r.pass()
}

func TestAGuardOfTheFirstReleaseStaysTripped(t *testing.T) {
	for pending, gone := range map[string]int{"as shown": 20, "more": 50} {
		t.Run(pending, func(t *testing.T) {
			r := mirrored(t, "docs", 100)
			r.put(r.dst+"/.kubestow/sync/state.json", `{"version":1,"clock":1790000000000000000,"tripped":{"reason":"TooManyDeletions",`+
				`"message":"as it was","guard":{"pending":20,"deleted":0,"limit":10,"targetFiles":101},"resume":"old"}}`)
			r.removeRange("docs", 0, gone)
			for _, r.send.Deletion = range []moverapi.Deletion{{}, {Retain: true}, {Mirror: true, Resume: "old"}} {
				r.startSender().result(moverapi.ReasonTooManyDeletions, "as it was")
			}
			if r.send.Deletion.Resume = "new"; gone == 20 {
				r.pass()
			} else {
				r.wantTrip(moverapi.ReasonTooManyDeletions, 50)
			}
		})
	}
}
