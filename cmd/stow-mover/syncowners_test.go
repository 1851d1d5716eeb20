package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const postgres = 999

// newSharedRig has two volumes as a provisioner of directories makes them: root's, and open to all.
func newSharedRig(t *testing.T) *rig {
	if os.Geteuid() != 0 {
		t.Skip("NOT TESTED: only root can make files that are another user's")
	}
	r := newRig(t)
	r.local()
	must(t, os.Mkdir(r.dst, 0o755))
	must(t, os.Chmod(r.dst, 0o777))
	must(t, os.Chmod(r.src, 0o777))
	return r
}

func (r *rig) as(uid uint32, groups ...uint32) {
	r.user = &syscall.Credential{Uid: uid, Gid: uid, Groups: groups}
}

func (r *rig) give(root string, uid, gid int) {
	must(r.T, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, uid, gid) }))
}

// plantPrivate makes a directory as PostgreSQL's.
func (r *rig) plantPrivate(dir string) {
	r.put(dir+"/base/1", "rows")
	must(r.T, os.Chmod(dir, 0o700))
	r.give(dir, postgres, postgres)
}

func (r *rig) wantSame(dir string) {
	r.Helper()
	if diff := cmp.Diff(describeTree(r.src+dir), describeTree(r.dst+dir)); diff != "" {
		r.Errorf("the copy differs:\n%s", diff)
	}
}

func TestOwnersAreNeverLostSilently(t *testing.T) {
	r := newSharedRig(t)
	r.put(r.src+"/app.db", "rows")
	r.give(r.src+"/app.db", 1000, 2000)
	r.as(nobody)
	for _, r.send.Once = range []bool{false, true} {
		result := r.startSender().result(moverapi.ReasonOwnersNotKept, "app.db", "as 1000:2000")
		if want := (&moverapi.Owners{Root: moverapi.Inode{Mode: 0o777}, UIDs: []uint32{1000}, GIDs: []uint32{2000}}); !cmp.Equal(result.Source, want) || result.Target == nil || !result.Target.Empty() {
			t.Errorf("the result has the source %+v and the target %+v", result.Source, result.Target)
		}
	}
	r.as(1000, 2000)
	r.startSender().result("")
	r.wantSame("/app.db")

	r.put(r.src+"/other", "")
	r.give(r.src+"/other", 1001, 1001)
	r.startSender().result(moverapi.ReasonOwnersNotKept, "as root")
	r.send.Owners = moverapi.OwnersMine
	r.startSender().result("")
	r.wantFiles(2)
}

func TestAFileOfAnotherOwnerEndsCompletePasses(t *testing.T) {
	r := newSharedRig(t)
	r.send.Once = false
	r.put(r.src+"/roots", "anyone may read it")
	r.as(1000)
	mover := r.startSender()
	mover.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 })
	r.put(r.dir+"/theirs", "")
	r.give(r.dir+"/theirs", 1001, 1001)
	must(t, os.Rename(r.dir+"/theirs", r.src+"/theirs"))
	mover.until("the failure", fails(moverapi.ReasonOwnersNotKept))
	r.wantFiles(1)
}

func TestAPrivateDirectoryIsCopiedByItsOwner(t *testing.T) {
	for name, mode := range map[string]os.FileMode{"open to all": 0o777, "sticky": 0o777 | os.ModeSticky, "open to a group": 0o770 | os.ModeSetgid} {
		t.Run(name, func(t *testing.T) {
			r := newSharedRig(t)
			r.plantPrivate(r.src + "/pgdata")
			r.give(r.dst, 0, 2000)
			must(t, os.Chmod(r.dst, mode))
			r.as(nobody, 2000)
			if source := r.startSender().result(moverapi.ReasonSourceUnreadable).Source; source == nil || !slices.Equal(source.UIDs, []uint32{postgres}) {
				t.Errorf("the result has the source %+v", source)
			}
			r.as(postgres, 2000)
			r.startSender().result("")
			r.wantSame("/pgdata")
			if info, err := os.Stat(r.dst); err != nil || info.Mode() != mode|os.ModeDir {
				t.Errorf("the target's root has changed: %v, %v", info.Mode(), err)
			}
		})
	}
}

func TestAPrivateRootNeedsRootOnlyIfStrict(t *testing.T) {
	r := newSharedRig(t)
	r.plantPrivate(r.src)
	r.as(nobody)
	if source := r.startSender().result(moverapi.ReasonSourceUnreadable).Source; source == nil || source.Root.UID != postgres {
		t.Errorf("the result has the source %+v", source)
	}
	r.as(postgres)
	r.startSender().result("")
	r.wantSame("/base")
	r.send.Owners = moverapi.OwnersStrict
	r.startSender().result(moverapi.ReasonOwnersNotKept, "root directory")
	r.as(0)
	r.pass()
}

// plantOldState leaves what a receiver of the first release did, whose sender could not read pgdata.
func (r *rig) plantOldState() {
	r.put(r.dst+"/.kubestow/sync/state.json", `{"version":1}`)
	must(r.T, os.Chmod(r.dst+"/.kubestow/sync", 0o700))
	must(r.T, os.Mkdir(r.dst+"/pgdata", 0o700))
	r.give(r.dst+"/.kubestow", nobody, nobody)
	r.give(r.dst+"/pgdata", nobody, nobody)
}

func TestAnotherUsersStateIsNoDeadEnd(t *testing.T) {
	t.Run("without files", func(t *testing.T) {
		r := newSharedRig(t)
		r.plantPrivate(r.src + "/pgdata")
		r.plantOldState()
		r.as(postgres)
		for range 2 {
			r.startSender().result("")
		}
		r.wantSame("/pgdata")
	})
	t.Run("opened by an fsGroup", func(t *testing.T) {
		r := newSharedRig(t)
		r.plantPrivate(r.src + "/pgdata")
		r.plantOldState()
		r.put(r.src+"/notes", "the same")
		r.give(r.src+"/notes", postgres, postgres)
		info, err := os.Stat(r.src + "/notes")
		must(t, err)
		r.put(r.dst+"/notes", "the same")
		must(t, os.Chtimes(r.dst+"/notes", info.ModTime(), info.ModTime()))
		r.give(r.dst, nobody, 2000)
		must(t, filepath.WalkDir(r.dst, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o770) }))
		r.as(postgres, 2000)
		r.startSender().result("")
		r.wantSame("/pgdata")
		r.wantSame("/notes")
	})
	t.Run("with files", func(t *testing.T) {
		r := newSharedRig(t)
		r.plantPrivate(r.src + "/pgdata")
		r.plantOldState()
		r.put(r.dst+"/pgdata/base/1", "old")
		r.give(r.dst+"/pgdata", nobody, nobody)
		before := describeTree(r.dst)
		r.as(postgres)
		target := r.startSender().result(moverapi.ReasonTargetUnwritable, "as root").Target
		if target == nil || target.State == nil || target.State.UID != nobody || !cmp.Equal(before, describeTree(r.dst)) {
			t.Errorf("the result has the target %+v, which must not have changed", target)
		}
		r.as(0)
		r.pass()
	})
}
