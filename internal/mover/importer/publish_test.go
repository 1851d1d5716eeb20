package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestWhereOutputLands(t *testing.T) {
	archive := gzipped(tarred(map[string]string{"a": "1", "d/b": "2"}))
	for i, c := range []struct {
		key, path string
		data      []byte
		want      map[string]string
		marked    string
	}{
		{"x.bin", "", []byte("1"), map[string]string{"x.bin": "1"}, "x.bin"},
		{"x.bin", "p/q.img", []byte("1"), map[string]string{"p/q.img": "1"}, "p/q.img"},
		{"x.bin", "p/", []byte("1"), map[string]string{"p/x.bin": "1"}, "p"},
		{"x.gz", ".", gzipped([]byte("1")), map[string]string{"x": "1"}, "x"},
		{"x.gz", "p/", gzipped([]byte("1")), map[string]string{"p/x": "1"}, "p"},
		{"x.tgz", "", archive, map[string]string{"a": "1", "d/b": "2"}, "."},
		{"x.tgz", "p/q", archive, map[string]string{"p/q/a": "1", "p/q/d/b": "2"}, "p/q"},
		{"x.tgz", "p/", archive, map[string]string{"p/a": "1", "p/d/b": "2"}, "p"},
		{"x.tar", "", tarred(map[string]string{"a": "1", "lost+found/": ""}), map[string]string{"a": "1"}, "."},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			f := newFixture(t)
			f.serve(c.key, c.data)
			f.spec.Path, f.spec.Unpack, f.spec.Owner, f.spec.Checksum = c.path, true, "owner", digestOf(c.data)
			result := f.succeed()
			f.contains(c.want)
			root, err := os.OpenRoot(f.spec.Dir)
			f.must(err)
			defer func() { _ = root.Close() }()
			got, err := moverapi.ReadMarker(root, "owner")
			f.must(err)
			want := moverapi.Marker{
				Version: 1, Owner: "owner", Path: c.marked, Bytes: int64(len(c.want)), Files: int64(len(c.want)),
				ContentDigest: digestOf(c.data), SourceVersion: result.SourceVersion,
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("marker (-want +got):\n%s", diff)
			}
		})
	}
}

func TestBadArchivePublishesNothing(t *testing.T) {
	whole := gzipped(tarred(map[string]string{"a": "1", "b": string(content(1, 100_000))}))
	for name, data := range map[string][]byte{
		"cut short":     whole[:len(whole)/2],
		"escaping":      tarred(map[string]string{"-": "1", "../../../outside": "2"}),
		"forged marker": tarred(map[string]string{strings.ToUpper(moverapi.MarkerPath("other")): "{}"}),
		"login page":    []byte("<!DOCTYPE html>\n<title>Sign in</title>"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serve("x", data)
			f.spec.Unpack = true
			f.fail(moverapi.ReasonBadArchive)
			f.contains(nil)
			if n := f.scratch(); n != 0 {
				t.Errorf("%d bytes are left", n)
			}
		})
	}
}

func TestOneFileKeepsOffReservedNames(t *testing.T) {
	f := newFixture(t)
	f.serve(moverapi.StateDir+".gz", gzipped([]byte("1")))
	f.spec.Unpack, f.spec.Overwrite = true, true
	f.fail(moverapi.ReasonInvalidSpec, "no usable name")
	f.contains(nil)
}

func TestOtherDataIsReplacedOnlyOnRequest(t *testing.T) {
	t.Run("file", func(t *testing.T) {
		f := newFixture(t)
		f.write("file", "theirs")
		f.serve("file", []byte("ours"))
		f.fail(moverapi.ReasonTargetNotEmpty, filepath.Join(f.spec.Dir, "file"), "overwrite")
		if n := f.origin.Requests(); n != 0 {
			t.Errorf("made %d requests first", n)
		}
		f.spec.Overwrite, f.spec.Checksum = true, digestOf(nil)
		f.fail(moverapi.ReasonChecksumMismatch)
		f.contains(map[string]string{"file": "theirs"})
		f.spec.Checksum = ""
		f.succeed()
		f.contains(map[string]string{"file": "ours"})
	})
	t.Run("archive", func(t *testing.T) {
		f := newFixture(t)
		theirs := map[string]string{"a/old": "1", "b": "2", "other": "3", "lost+found/x": "4"}
		for name, data := range theirs {
			f.write(name, data)
		}
		f.serve("x.tar", tarred(map[string]string{"a": "5", "b/new": "6", "c": "7"}))
		f.spec.Unpack = true
		f.fail(moverapi.ReasonTargetNotEmpty)
		f.contains(theirs)
		f.spec.Overwrite = true
		f.succeed()
		f.contains(map[string]string{"a": "5", "b/new": "6", "c": "7", "other": "3", "lost+found/x": "4"})
	})
	t.Run("written during the download", func(t *testing.T) {
		f := newFixture(t)
		f.serve("file", content(1, mib))
		lift := f.origin.Inject(origin.Fault{Stall: true, After: 1000})
		im, wait, _ := f.start()
		f.await("the first bytes", func() bool { return im.Progress().BytesDone > 0 })
		f.contains(nil)
		f.write("file", "theirs")
		lift()
		if got := wait(); got.Reason != moverapi.ReasonTargetNotEmpty {
			t.Errorf("got %+v", got)
		}
		f.contains(map[string]string{"file": "theirs"})
	})
	t.Run("an empty directory is no data", func(t *testing.T) {
		f := newFixture(t)
		f.must(os.Mkdir(filepath.Join(f.spec.Dir, "p"), 0o755))
		f.serveTree(map[string]string{"a": "1"})
		f.spec.Path = "p"
		f.succeed()
		f.contains(map[string]string{"p/a": "1"})
	})
}

func TestSymlinkCannotLeadOutOfTheVolume(t *testing.T) {
	for _, link := range []string{"p", moverapi.StateDir} {
		t.Run(link, func(t *testing.T) {
			f := newFixture(t)
			outside := t.TempDir()
			f.must(os.Symlink(outside, filepath.Join(f.spec.Dir, link)))
			f.serve("file", []byte("x"))
			f.spec.Path, f.spec.Overwrite = "p/file", true
			f.fail(moverapi.ReasonTargetUnwritable)
			f.spec.Dir = outside
			f.contains(nil)
		})
	}
}

func TestFinishedOwnerNeverRunsAgain(t *testing.T) {
	for name, spec := range map[string]moverapi.ImportSpec{"named": {Owner: "me"}, "init container": {Init: true}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.spec.Owner, f.spec.Init = spec.Owner, spec.Init
			f.serve("file", []byte("imported"))
			want := f.succeed()
			if want.AlreadyDone = true; spec.Init {
				want.OtherSource = f.spec.URL
			}
			f.must(os.Remove(filepath.Join(f.spec.Dir, "file")))
			f.write("other", "the application's")
			f.serve("other", []byte("new"))
			f.spec.Overwrite, f.spec.CredentialsDir = true, filepath.Join(f.spec.Dir, "missing")
			before := f.origin.Requests()
			if diff := cmp.Diff(want, f.succeed()); diff != "" || f.origin.Requests() != before {
				t.Errorf("made %d requests; result (-want +got):\n%s", f.origin.Requests()-before, diff)
			}
			f.contains(map[string]string{"other": "the application's"})
		})
	}
}

func TestRepeatedCommand(t *testing.T) {
	f := newFixture(t)
	f.serve("file", []byte("one"))
	f.succeed()
	if !f.succeed().AlreadyDone {
		t.Error("the same command ran again")
	}
	f.must(os.Remove(filepath.Join(f.spec.Dir, "file")))
	f.succeed()
	f.contains(map[string]string{"file": "one"})
	f.write("file", "edited")
	f.fail(moverapi.ReasonTargetNotEmpty)
	f.spec.Overwrite = true
	f.succeed()
	f.serve("file", []byte("two"))
	f.succeed()
	f.contains(map[string]string{"file": "two"})
}

func TestMoversOnOneTargetExcludeEachOther(t *testing.T) {
	f := newFixture(t)
	data := content(1, mib)
	f.serve("file", data)
	f.spec.Init = true
	lift := f.origin.Inject(origin.Fault{Key: "file", Stall: true, After: 1000})
	im, first, _ := f.start()
	f.await("the first bytes", func() bool { return im.Progress().BytesDone > 0 })
	_, second, _ := f.start()

	f.spec.Init, f.spec.Owner = false, "another"
	f.fail(moverapi.ReasonTargetBusy)
	f.serveTree(map[string]string{"a": "1"})
	f.fail(moverapi.ReasonTargetBusy)
	f.spec.Path = "elsewhere"
	f.succeed()

	lift()
	if a, b := first(), second(); !a.Succeeded || a.AlreadyDone || !b.AlreadyDone {
		t.Errorf("the init containers ended with %+v and %+v", a, b)
	}
	f.contains(map[string]string{"file": string(data), "elsewhere/a": "1"})
}

func TestAbandonedCopyOfTheTargetIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.serve("old/file", content(1, mib))
	f.interruptObject(1000)
	f.serve("new/file", []byte("x"))
	f.succeed()
	if n := f.scratch(); n != 0 {
		t.Errorf("%d bytes are left", n)
	}
}

func TestPublishingIsCompletedAfterACrash(t *testing.T) {
	names := []string{"a", "b", "c"}
	for moved := range len(names) + 1 {
		t.Run(fmt.Sprint(moved), func(t *testing.T) {
			f := newFixture(t)
			f.spec.Owner, f.spec.URL = "me", "s3://bucket/gone/"
			w, err := openWorkspace(f.spec.Dir, "me")
			f.must(err)
			f.must(w.lock(wholeDir))
			f.must(w.begin(wholeDir))
			f.must(w.dir.Mkdir(outputName, 0o755))
			for _, name := range names[:moved] {
				f.write(name+"/file", name)
			}
			for _, name := range names[moved:] {
				f.write(w.path(outputName+"/"+name+"/file"), name)
			}
			f.must(w.journal.Commit(func(r *journal.Record) {
				r.Publish = &journal.Publish{From: outputName, To: wholeDir, Marker: moverapi.Marker{Path: wholeDir, Files: 3, ContentDigest: digestOf(nil)}}
			}))
			w.close()
			f.succeed()
			f.contains(map[string]string{"a/file": "a", "b/file": "b", "c/file": "c"})
			if got := f.succeed(); !got.AlreadyDone || got.Files != 3 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestRepeatedCommandRestoresOutputDeletedFromAmongOtherFiles(t *testing.T) {
	tree := map[string]string{"top/a": "one"}
	for name, c := range map[string]struct {
		prepare         func(*fixture)
		dir, gone, file string
	}{
		"archive": {func(f *fixture) { f.serve("a.tar", tarred(tree)); f.spec.Unpack = true }, "", "top", "top/a"},
		"prefix":  {func(f *fixture) { f.serveTree(tree) }, "", "top", "top/a"},
		"file":    {func(f *fixture) { f.serve("a", []byte("one")); f.spec.Path = "in/" }, "in/", "in/a", "in/a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.prepare(f)
			f.write(c.dir+"other", "the user's")
			f.succeed()
			if !f.succeed().AlreadyDone {
				t.Error("the same command ran again")
			}
			f.must(os.RemoveAll(filepath.Join(f.spec.Dir, c.gone)))
			f.succeed()
			f.contains(map[string]string{c.dir + "other": "the user's", c.file: "one"})
		})
	}
}

func TestFinishedOwnerTellsOfAnotherPath(t *testing.T) {
	for _, c := range []struct{ first, then, want string }{
		{"", "", ""}, {"a/b/", "a/b/", ""}, {"", "file", ""},
		{"a", "b", "a"}, {"", "b", "file"}, {"a/b", "", "a/b"},
	} {
		t.Run(c.first+" then "+c.then, func(t *testing.T) {
			f := newFixture(t)
			f.serve("file", []byte("one"))
			f.spec.Owner, f.spec.Path = "me", c.first
			if got := f.succeed(); got.OtherPath != "" {
				t.Errorf("the first run gave %+v", got)
			}
			f.spec.Path = c.then
			if got := f.succeed(); !got.AlreadyDone || got.OtherPath != c.want {
				t.Errorf("got %+v, want the other path %q", got, c.want)
			}
		})
	}
}
