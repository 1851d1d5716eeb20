package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// local has the sender make one pass into the target itself, with no other flag.
func (r *rig) local() {
	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst, SyncOptions: moverapi.SyncOptions{Once: true}}
}

// pass makes one, which must leave the target equal to the source.
func (r *rig) pass() {
	r.Helper()
	r.startSender().result("")
	if diff := cmp.Diff(describeTree(r.src), describeTree(r.dst)); diff != "" {
		r.Fatalf("the copy differs:\n%s", diff)
	}
}

// wantKept compares the versions of a path that a directory of the state holds, oldest first.
func (r *rig) wantKept(in, path string, want ...string) {
	r.Helper()
	var got []string
	names, _ := filepath.Glob(r.dst + "/.kubestow/sync/" + in + "/*/" + path)
	for _, name := range names {
		if content, err := os.ReadFile(name); err == nil {
			got = append(got, string(content))
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s has %s as %.20q, want %.20q", in, path, got, want)
	}
}

func countNames(dir string) (n int) {
	_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { n++; return nil })
	return n
}

func TestTrashKeepsWhatLeftTheSource(t *testing.T) {
	r := newRig(t)
	r.local()
	r.fill(r.src+"/many", 40)
	r.put(r.src+"/was-file", "a file")
	r.put(r.src+"/linked", "two names")
	must(t, os.Link(r.src+"/linked", r.src+"/stays"))
	must(t, os.Chmod(r.src+"/many", 0o555))
	r.unprivileged()
	r.pass()
	must(t, os.Chmod(r.src+"/many", 0o755))
	for _, name := range []string{"many", "was-file", "linked"} {
		must(t, os.RemoveAll(r.src+"/"+name))
	}
	r.put(r.src+"/was-file/inner", "in its place")
	r.unprivileged()
	r.pass()
	must(t, os.RemoveAll(r.src+"/was-file"))
	r.pass()
	r.wantKept("trash", "many/039", "39")
	r.wantKept("trash", "was-file", "a file")
	r.wantKept("trash", "was-file/inner", "in its place")
	r.wantKept("trash", "linked")

	r.send.Deletion.KeepDeleted = time.Nanosecond
	if r.pass(); countNames(r.dst+"/.kubestow/sync/trash") != 1 {
		t.Error("the trash has not expired")
	}
}

func TestTrashFollowsNoSymlink(t *testing.T) {
	r := newRig(t)
	r.local()
	outside := r.dir + "/outside"
	must(t, os.Mkdir(outside, 0o755))
	r.put(r.src+"/stays", "")
	must(t, os.Symlink(outside, r.src+"/name"))
	r.pass()
	// The link goes to the trash, and then a file that had a path through the same name.
	must(t, os.Remove(r.src+"/name"))
	r.put(r.src+"/name/a", "kept")
	r.pass()
	must(t, os.RemoveAll(r.src+"/name"))
	r.pass()
	r.wantKept("trash", "name/a", "kept")

	trash := r.dst + "/.kubestow/sync/trash"
	r.put(r.src+"/b", "")
	r.put(outside+"/20200101T000000.000000000Z/mine", "")
	r.send.Deletion.KeepDeleted = time.Nanosecond
	r.pass()
	must(t, os.Remove(trash))
	must(t, os.Symlink(outside, trash))
	must(t, os.Remove(r.src+"/b"))
	r.startSender().result(moverapi.ReasonTargetUnwritable, "trash is not a directory")
	if r.wantFiles(2); countNames(outside) != 3 {
		t.Error("a symlink was followed")
	}
}

func TestTrashHasALimitOnlyIfGivenOne(t *testing.T) {
	r := newRig(t)
	r.local()
	r.send.Deletion.MaxDelete = "20"
	r.fill(r.src+"/many", 21)
	r.put(r.src+"/stays", "")
	r.pass()
	must(t, os.RemoveAll(r.src+"/many"))
	r.startSender().result(moverapi.ReasonTooManyDeletions)
	r.wantFiles(22)
}

// The state is as the first release wrote it, whose default was Retain.
func TestWhatRetainLeftNeverExpires(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.dst+"/.kubestow/sync/state.json", `{"version":1,"clock":1790000000000000000,"settled":true}`)
	r.fill(r.dst+"/archive", 30)
	r.put(r.src+"/a", "first")
	r.put(r.src+"/b", "second")
	r.put(r.src+"/c", "third")
	r.send.Deletion.KeepDeleted = time.Nanosecond
	r.pass()
	must(t, os.Remove(r.src+"/a"))
	r.pass()
	must(t, os.Remove(r.src+"/b"))
	r.send.Deletion.Retain = true
	r.startSender().result("")
	r.arrives("b", "second")
	r.send.Deletion.Retain = false
	r.pass()
	r.wantKept("retained", "archive/029", "29")
	r.wantKept("retained", "a")
	r.wantKept("retained", "b", "second")
}

func TestJournalsDoNotGrowTheTrash(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/app.db", "")
	r.put(r.src+"/lock", "there from the start")
	r.startBoth()
	must(t, os.Remove(r.src+"/lock"))
	r.converge()
	for i := range 20 {
		for _, name := range []string{"/app.db-journal", "/lock"} {
			r.put(r.src+name, fmt.Sprint(i))
			r.converge()
			must(t, os.Remove(r.src+name))
			r.converge()
		}
	}
	r.wantKept("trash", "app.db-journal", "19")
	r.wantKept("trash", "lock", "there from the start", "19")
	if names := countNames(r.dst + "/.kubestow/sync/trash"); names != 6 {
		t.Errorf("the trash has %d names", names)
	}
}

func TestTrashKeepsFewBatchesOfWorkFiles(t *testing.T) {
	r := newRig(t)
	r.local()
	var want []string
	for i := range 13 {
		stamp := time.Now().Add(time.Duration(i-20) * time.Minute).UTC().Format("20060102T150405.000000000Z")
		r.put(r.dst+"/.kubestow/sync/trash/"+stamp+"-scratch/segment", fmt.Sprint(i))
		want = append(want, fmt.Sprint(i))
	}
	r.put(r.src+"/a", "")
	r.pass()
	r.wantKept("trash", "segment", want[3:]...)
}

func TestTrashGivesUpItsRoom(t *testing.T) {
	for options, c := range map[string]struct{ files, size int }{"size=8m": {10, 400 << 10}, "nr_inodes=150": {80, 1}} {
		t.Run(options, func(t *testing.T) {
			r := newRig(t)
			seen := r.smallTarget(options)
			r.local()
			write := func(dir string, files int) {
				for i := range files {
					r.put(fmt.Sprintf("%s/%s/%d", r.src, dir, i), strings.Repeat("x", c.size))
				}
				r.startSender().result("")
			}
			r.put(r.src+"/stays", "")
			write("old", c.files)
			must(t, os.RemoveAll(r.src+"/old"))
			r.startSender().result("")
			trash := seen + "/.kubestow/sync/trash"
			if kept := countFiles(trash); kept != c.files {
				t.Fatalf("the trash has %d of %d files, with room to spare", kept, c.files)
			}
			write("new", c.files)
			if kept, copied := countFiles(trash), countFiles(seen+"/new"); kept == 0 || kept == c.files || copied != c.files {
				t.Errorf("of %d files, %d have come and the trash still has %d; want it to give up only some", c.files, copied, kept)
			}
		})
	}
}

func TestTrashLeavesRoomForTheApplication(t *testing.T) {
	r := newRig(t)
	seen := r.smallTarget("size=8m")
	r.local()
	batch := func(age time.Duration) string {
		return seen + "/.kubestow/sync/trash/" + time.Now().Add(-age).UTC().Format("20060102T150405.000000000Z")
	}
	old, young := batch(48*time.Hour), batch(3*time.Hour)
	r.put(old+"/a", strings.Repeat("x", 100<<10))
	r.put(young+"/a", strings.Repeat("x", 7*mib))
	r.put(r.src+"/a", "")
	r.startSender().result("")
	if countFiles(old) != 0 || countFiles(young) != 1 {
		t.Errorf("a nearly full target has kept %d old files and %d young ones, want 0 and 1", countFiles(old), countFiles(young))
	}
}

func TestTrashTakesAFileOfAnotherFilesystem(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.src+"/mounted/a", "kept")
	r.pass()
	must(t, os.Remove(r.src+"/mounted/a"))
	r.wrapper = []string{"unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" "$0" && exec "$@"`, r.dst + "/mounted"}
	if out, err := exec.Command(r.wrapper[0], append(r.wrapper[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("NOT TESTED: a mount needs a user namespace: %v: %s", err, out)
	}
	r.pass()
	r.wantKept("trash", "mounted/a", "kept")
}

func TestTheTrashKeepsWhoseADirectoryWas(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.src+"/stays", "")
	r.put(r.src+"/private/key", "secret")
	must(t, os.Chmod(r.src+"/private", 0o750))
	if os.Geteuid() == 0 {
		must(t, os.Chown(r.src+"/private", 1234, 5678))
	}
	modeAndOwner := func(dir string) []string { return strings.Fields(describeTree(dir)[""])[:2] }
	want := modeAndOwner(r.src + "/private")
	r.pass()
	must(t, os.RemoveAll(r.src+"/private"))
	r.pass()
	kept, _ := filepath.Glob(r.dst + "/.kubestow/sync/trash/*/private")
	if len(kept) != 1 || !slices.Equal(modeAndOwner(kept[0]), want) {
		t.Errorf("the trash has %q, want one with %q", kept, want)
	}
}
