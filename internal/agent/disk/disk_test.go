package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var roomy = Limits{Depth: 10, Entries: 1000, Links: 10}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes a file that no filesystem can compress.
func write(t *testing.T, root, name string) {
	t.Helper()
	data := make([]byte, 64<<10)
	_, _ = rand.Read(data)
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o750))
	must(t, os.WriteFile(filepath.Join(root, name), data, 0o600))
}

func allocated(t *testing.T, root string, names ...string) (sum int64) {
	t.Helper()
	for _, name := range names {
		var st syscall.Stat_t
		must(t, syscall.Lstat(filepath.Join(root, name), &st))
		sum += st.Blocks * 512
	}
	return sum
}

func TestWalk(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	for _, name := range []string{"a/own", "a/twice", "a/shared", "a/sparse", "x/b/deep/file", "x/loose"} {
		write(t, root, name)
	}
	write(t, outside, "sub/big")
	must(t, os.Link(root+"/a/twice", root+"/a/again"))
	must(t, os.Link(root+"/a/shared", root+"/x/b/shared"))
	must(t, os.Truncate(root+"/a/sparse", 1<<30))
	must(t, os.Symlink(outside, root+"/link"))
	must(t, os.Symlink(outside, root+"/a/link"))

	a := allocated(t, root, "a", "a/own", "a/twice", "a/sparse", "a/link")
	b := allocated(t, root, "x/b", "x/b/deep", "x/b/deep/file")
	for _, whole := range []bool{true, false} {
		got, err := Walk(t.Context(), Request{Root: root, Parts: []string{"a", "x/b", "link/sub", "absent"}, Whole: whole, Limits: roomy})
		must(t, err)
		if diff := cmp.Diff([]int64{a, b, 0, 0}, got.Parts); diff != "" {
			t.Errorf("whole=%v: parts (-want +got):\n%s", whole, diff)
		}
		want := a + b + allocated(t, root, "a/shared", "x", "link")
		if whole {
			want += allocated(t, root, "x/loose")
		}
		if got.Total != want {
			t.Errorf("whole=%v: total = %d, want %d", whole, got.Total, want)
		}
	}
}

// Two versions of a Dataset can share more files than a walk remembers.
func TestWalkCountsAnyNumberOfLinkedFilesOnce(t *testing.T) {
	root, want := t.TempDir(), int64(0)
	must(t, os.Mkdir(root+"/two", 0o750))
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		write(t, root, "one/"+name)
		must(t, os.Link(root+"/one/"+name, root+"/two/"+name))
		want += allocated(t, root, "one/"+name)
	}
	want += allocated(t, root, "one", "two")
	for links := range 6 {
		got, err := Walk(t.Context(), Request{Root: root, Whole: true, Limits: Limits{Depth: 3, Entries: 100, Links: links}})
		if err != nil || got.Total != want {
			t.Errorf("remembering %d files: got %d, %v, want %d", links, got.Total, err, want)
		}
	}
}

func TestWalkLimits(t *testing.T) {
	root := t.TempDir()
	write(t, root, "a/b/c/file")
	must(t, os.Link(root+"/a/b/c/file", t.TempDir()+"/link"))
	for want, limits := range map[string]Limits{
		"it has directories nested more than 2 deep": {Depth: 2, Entries: 4, Links: 1},
		"it has more than 3 files":                   {Depth: 3, Entries: 3, Links: 1},
	} {
		if _, err := Walk(t.Context(), Request{Root: root, Whole: true, Limits: limits}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := Walk(t.Context(), Request{Root: root, Whole: true, Limits: Limits{Depth: 3, Entries: 4, Links: 1}})
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Walk(ctx, Request{Root: root, Whole: true, Limits: roomy}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled walk gave %v", err)
	}
}

func TestWalkReportsWhatItCannotRead(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read every directory; run as another user")
	}
	root := t.TempDir()
	write(t, root, "open/file")
	must(t, os.Mkdir(root+"/locked", 0))
	got, err := Walk(t.Context(), Request{Root: root, Parts: []string{"open"}, Whole: true, Limits: roomy})
	if !errors.Is(err, fs.ErrPermission) || got.Parts[0] != allocated(t, root, "open", "open/file") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStat(t *testing.T) {
	root := t.TempDir()
	write(t, root, "sub/file")
	top, err := Stat(root)
	must(t, err)
	sub, err := Stat(root + "/sub")
	must(t, err)
	if top.Device != sub.Device || top.Free <= 0 || top.Free > top.Capacity || top.FreeInodes > top.Inodes {
		t.Errorf("got %+v and %+v", top, sub)
	}
	if _, err := Stat(root + "/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing directory gave %v", err)
	}
	if _, err := Stat(root + "/sub/file"); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("a file gave %v", err)
	}
}
