package importer

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (f *fixture) stat(name string) fs.FileInfo {
	f.Helper()
	info, err := os.Lstat(filepath.Join(f.spec.Dir, name))
	f.must(err)
	return info
}

func (f *fixture) mkdir(name string, mode fs.FileMode) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Join(f.spec.Dir, name), mode))
	f.must(os.Chmod(filepath.Join(f.spec.Dir, name), mode))
}

func TestOutputIsWritableByThoseWhoShareTheDirectory(t *testing.T) {
	for name, c := range map[string]struct {
		volume  fs.FileMode
		anyUser bool
		want    fs.FileMode
	}{
		"a known user":     {volume: 0o777},
		"an fsGroup":       {volume: fs.ModeSetgid | 0o777, want: groupWrite},
		"an unknown user":  {volume: 0o777, anyUser: true, want: groupWrite | otherWrite},
		"a private volume": {volume: 0o755, anyUser: true},
		"a sticky volume":  {volume: fs.ModeSticky | 0o777, anyUser: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.mkdir(".", c.volume)
			f.write("theirs", "1")
			before := f.stat("theirs").Mode()
			f.serve("a.tar", tarred(map[string]string{"d/b": "2"}))
			f.spec.Path, f.spec.Unpack, f.spec.AnyUser = "p/q", true, c.anyUser
			f.succeed()
			for _, name := range []string{"p/q/d", "p/q/d/b"} {
				if got := f.stat(name).Mode() & (groupWrite | otherWrite); got != c.want {
					t.Errorf("%s has the write bits %s, want %s", name, got, c.want)
				}
			}
			for _, name := range []string{"p", "p/q"} {
				if got := f.stat(name).Mode(); got&c.want != c.want {
					t.Errorf("%s has the mode %s, want at least %s", name, got, c.want)
				}
			}
			if f.stat("theirs").Mode() != before || f.stat(".").Mode() != fs.ModeDir|c.volume {
				t.Errorf("the volume is now %s, and its file %s", f.stat(".").Mode(), f.stat("theirs").Mode())
			}
		})
	}
}

func TestEmptyDirectoryKeepsItsOwnerAndMode(t *testing.T) {
	for path, files := range map[string]map[string]string{"data": {"a": "1", "d/b": "2"}, "": {"data/a": "1", "data/d/b": "2"}} {
		t.Run("path "+path, func(t *testing.T) {
			f := newFixture(t)
			f.mkdir("data", 0o700)
			if os.Geteuid() == 0 {
				f.must(os.Chown(filepath.Join(f.spec.Dir, "data"), 999, 70))
			}
			before := owners.InodeOf(f.stat("data"))
			f.serveTree(files)
			f.spec.Path = path
			f.succeed()
			f.contains(map[string]string{"data/a": "1", "data/d/b": "2"})
			if diff := cmp.Diff(before, owners.InodeOf(f.stat("data"))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFillingThatWasCutShortKeepsWhatHadMoved(t *testing.T) {
	f := newFixture(t)
	f.spec.URL, f.spec.Path, f.spec.Owner, f.spec.Overwrite = "s3://bucket/set/", "data", "owner", true
	w, err := openWorkspace(f.spec.Dir, "owner")
	f.must(err)
	f.must(w.lock("data"))
	f.must(w.begin("data"))
	f.write("data/a", "1")
	f.write(w.path("output/b"), "2")
	f.must(w.journal.Commit(func(r *journal.Record) {
		r.Publish = &journal.Publish{From: outputName, To: "data", Filling: []byte("data"), Marker: moverapi.Marker{Path: "data", ContentDigest: digestOf(nil)}}
	}))
	w.close()
	f.succeed()
	f.contains(map[string]string{"data/a": "1", "data/b": "2"})
}
