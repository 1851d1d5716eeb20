package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (r *rig) wantFiles(want int) {
	r.Helper()
	if got := countFiles(r.dst); got != want {
		r.Fatalf("the target has %d files, want %d", got, want)
	}
}

func TestSlowRemovalStopsAtTheLimit(t *testing.T) {
	needNotifications(t)
	r := newRig(t)
	r.receive.Deletion = moverapi.Deletion{Mirror: true, Resume: "old"}
	r.fill(r.src, 150)
	sender, receiver := r.startBoth()
	remove := func(from, to int) {
		for i := from; i < to; i++ {
			must(t, os.Remove(fmt.Sprintf("%s/%03d", r.src, i)))
		}
	}
	for i := range 3 {
		remove(5*i, 5*i+5)
		r.converge()
		receiver.signal(syscall.SIGKILL)
		receiver = r.startReceiver()
		receiver.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 })
	}
	remove(15, 16)
	want := &moverapi.Guard{Pending: 1, Deleted: 15, Limit: 15, TargetFiles: 135}
	for _, s := range []*side{receiver, sender} {
		if diff := cmp.Diff(want, s.result(moverapi.ReasonTooManyDeletions, "kubestow.io/resume").Guard); diff != "" {
			t.Error(diff)
		}
	}
	r.receive.Deletion.MaxDelete = "100%"
	r.startReceiver().result(moverapi.ReasonTooManyDeletions)
	r.wantFiles(135)

	r.receive.Deletion = moverapi.Deletion{Mirror: true, Resume: "new"}
	_, receiver = r.startBoth()
	r.converge()
	// The token is spent.
	must(t, os.Mkdir(r.src+"/dir", 0o755))
	remove(16, 90)
	receiver.result(moverapi.ReasonTooManyDeletions)
	if left := countFiles(r.dst); left < 120 {
		t.Errorf("%d of 134 files are left", left)
	}
}

func TestEmptyOrSwappedSourceDeletesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig)
		want   moverapi.Reason
	}{
		"empty": {func(r *rig) {
			must(r.T, os.RemoveAll(r.src+"/dir"))
			r.put(r.src+"/lost+found/x", "")
		}, moverapi.ReasonSourceEmpty},
		"another directory": {func(r *rig) {
			must(r.T, os.Rename(r.src, r.dir+"/old"))
			r.put(r.src+"/dir/000", "another's")
		}, moverapi.ReasonSourceSwapped},
		"the same names on another volume": {func(r *rig) {
			must(r.T, os.Rename(r.src, r.dir+"/old"))
			for i := range 3 {
				r.put(fmt.Sprintf("%s/dir/%03d", r.src, i), "newly initialised")
			}
		}, moverapi.ReasonSourceSwapped},
		"another claim": {func(r *rig) {
			r.send.SourceID = "other"
			must(r.T, os.Remove(r.src+"/dir/001"))
		}, moverapi.ReasonSourceSwapped},
	} {
		for _, policy := range []moverapi.Deletion{{}, {Mirror: true, MaxDelete: "100%"}} {
			t.Run(fmt.Sprint(name, ", Mirror ", policy.Mirror), func(t *testing.T) {
				r := newRig(t)
				r.receive.Deletion = policy
				r.fill(r.src+"/dir", 3)
				sender, receiver := r.startBoth()
				before := describeTree(r.dst)
				sender.signal(syscall.SIGTERM)
				c.change(r)
				r.startSender().result(c.want)
				receiver.result(c.want)
				if diff := cmp.Diff(before, describeTree(r.dst)); diff != "" {
					t.Fatalf("the target has changed:\n%s", diff)
				}
				must(t, os.RemoveAll(r.src+"/lost+found"))
				r.receive.Deletion.Resume = "go"
				r.startBoth()
				r.converge()
			})
		}
	}
}

func TestPartialListingDeletesNothing(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.send.GiveUpAfter = time.Hour
	r.fill(r.src+"/hidden", 3)
	r.fill(r.src+"/open", 3)
	r.unprivileged()
	sender, receiver := r.startBoth()
	sender.signal(syscall.SIGTERM)
	must(t, os.Remove(r.src+"/open/000"))
	must(t, os.Chmod(r.src+"/hidden", 0))
	r.startSender()
	receiver.until("two failures", func(s moverapi.SyncStatus) bool {
		return s.FailedPasses > 1 && fails(moverapi.ReasonSourceUnreadable)(s)
	})
	if r.arrives("open/000", "0"); receiver.now().FilesDeleted != 0 {
		t.Error("files were deleted")
	}
	must(t, os.Chmod(r.src+"/hidden", 0o755))
	r.converge()
}

func TestExcludedFilesAreNeitherCopiedNorDeleted(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.send.Exclude, r.receive.Exclude = []string{"*.tmp", "+ odd"}, []string{"cache/"}
	for _, name := range []string{"a", "x.tmp", "+ odd", "cache/x", "lost+found/x", ".kubestow/finished-x.json"} {
		r.put(r.src+"/"+name, "source")
	}
	kept := []string{"gone/y.tmp", "gone/cache/y", "lost+found/y", ".kubestow/finished-y.json"}
	for _, name := range append(kept, "gone/z") {
		r.put(r.dst+"/"+name, "target")
	}
	r.startBoth()
	r.put(r.src+"/later.tmp", "source")
	r.put(r.src+"/b", "source")
	r.arrives("b", "source")
	for _, name := range kept {
		r.arrives(name, "target")
	}
	r.wantFiles(5)
	if _, err := os.Stat(r.dst + "/.kubestow/finished-x.json"); err == nil {
		t.Error("the importer's state was copied")
	}
}

func TestTypeChangesUnderRetainLoseNothing(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Retain = true
	r.put(r.src+"/was-dir/inner/a", "in a tree")
	r.put(r.src+"/was-file", "a file")
	_, receiver := r.startBoth()
	must(t, os.Rename(r.src+"/was-dir", r.dir+"/moved"))
	must(t, os.Rename(r.src+"/was-file", r.src+"/was-dir"))
	must(t, os.Rename(r.dir+"/moved", r.src+"/was-file"))
	r.converge()
	receiver.until("the warning", warns(moverapi.WarningSetAside))
	for _, name := range []string{"was-dir/inner/a", "was-file"} {
		if found, _ := filepath.Glob(r.dst + "/.kubestow/sync/retained/*/" + name); len(found) != 1 {
			t.Errorf("%s was set aside as %q", name, found)
		}
	}
}

func TestDamagedStateStopsTheReceiver(t *testing.T) {
	r := newRig(t)
	r.put(r.dst+"/.kubestow/sync/state.json", `{"version": 2}`)
	r.startReceiver().result(moverapi.ReasonBadState, "version 2")
}
