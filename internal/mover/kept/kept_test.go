package kept

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/keptapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

const (
	older = "20260101T000000.000000000Z"
	newer = "20260102T000000.000000000Z"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant takes content that starts with "->" for a symlink.
func plant(t *testing.T, tree files) string {
	dir := t.TempDir()
	for name, content := range tree {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o640))
		}
	}
	return dir
}

func read(t *testing.T, dir string) files {
	tree := files{}
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if target, err := os.Readlink(name); err == nil {
			tree[name[len(dir)+1:]] = "->" + target
			return nil
		}
		content, err := os.ReadFile(name)
		tree[name[len(dir)+1:]] = string(content)
		return err
	}))
	return tree
}

func credentials(t *testing.T) string {
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: "test"}, Hosts: []string{keptapi.ServerName}, Client: true})
	must(t, err)
	return plant(t, files{"tls.crt": string(pair.Cert), "tls.key": string(pair.Key)})
}

func serve(t *testing.T, tlsDir, from string, s Selection) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	// Fetch repeats its error.
	go func() { _ = Serve(t.Context(), listener, tlsDir, from, s) }()
	return listener.Addr().String()
}

func target(t *testing.T) string {
	return plant(t, files{
		"live":                                          "in the tree",
		trashDir + "/" + older + "/d/a":                 "old a",
		trashDir + "/" + older + "/d/b $x\n":            "b",
		trashDir + "/" + older + "/d/c/e":               "under what is a file later",
		trashDir + "/" + newer + "/d/a":                 "new a",
		trashDir + "/" + newer + "/d/c":                 "->a",
		trashDir + "/" + newer + "-scratch/d/a-journal": "stale",
		retainedDir + "/20250101T000000.000000000Z/r":   "\x00\x00",
	})
}

func TestBringingBack(t *testing.T) {
	from, tlsDir := target(t), credentials(t)
	for name, c := range map[string]struct {
		Selection
		to           string
		overwrite    bool
		before, want files
		left         int64
		failure      string
	}{
		"the newest version":    {Selection: Selection{Path: "d/a"}, to: "d/a", want: files{"d/a": "new a"}},
		"one batch, elsewhere":  {Selection: Selection{Path: "d/a", Batch: older}, to: "x/y", want: files{"x/y": "old a"}},
		"all but the journal":   {Selection: Selection{Path: "."}, to: ".", want: files{"d/a": "new a", "d/b $x\n": "b", "d/c": "->a", "r": "\x00\x00"}},
		"the journal by name":   {Selection: Selection{Path: "d/a-journal"}, to: "j", want: files{"j": "stale"}},
		"a file that exists":    {Selection: Selection{Path: "d"}, to: ".", before: files{"a": "mine"}, want: files{"a": "mine", "b $x\n": "b", "c": "->a"}, left: 1},
		"a link is not written": {Selection: Selection{Path: "d/a"}, to: "l", overwrite: true, before: files{"l": "->m", "m": "mine"}, want: files{"l": "new a", "m": "mine"}},
		"a directory stays":     {Selection: Selection{Path: "d/a"}, to: "d", overwrite: true, before: files{"d/m": "mine"}, want: files{"d/m": "mine"}, failure: "is a directory"},
		"a snapshot's tree":     {Selection: Selection{Path: ".", Tree: true}, to: "then", want: files{"then/live": "in the tree"}},
		"nothing":               {Selection: Selection{Path: "live"}, to: "live", want: files{}, failure: "nothing matches"},
	} {
		into := plant(t, c.before)
		tally, err := Fetch(t.Context(), serve(t, tlsDir, from, c.Selection), tlsDir, into, c.to, c.overwrite)
		if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) || tally.Left != c.left {
			t.Errorf("%s: got %+v, %v", name, tally, err)
		}
		if diff := cmp.Diff(c.want, read(t, into)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAPathLeadsThroughNoKeptSymlink(t *testing.T) {
	tlsDir := credentials(t)
	for _, link := range []string{"->/data/v2", "->../../../../v2"} {
		into, from := t.TempDir(), plant(t, files{
			"v2/f":                                "live",
			trashDir + "/" + newer + "/current":   link,
			trashDir + "/" + older + "/current/f": "kept",
		})
		_, err := Fetch(t.Context(), serve(t, tlsDir, from, Selection{Path: "current/f"}), tlsDir, into, "f", false)
		if got := read(t, into); err != nil || got["f"] != "kept" {
			t.Errorf("%s: got %q, %v", link, got, err)
		}
	}
}

func TestAFileKeepsItsModeAndTime(t *testing.T) {
	from, into, tlsDir, then := plant(t, files{"d/f": "x"}), t.TempDir(), credentials(t), time.Unix(1e9, 123456789)
	must(t, errors.Join(os.Chtimes(from+"/d/f", then, then), os.Chmod(from+"/d", 0o710)))
	_, err := Fetch(t.Context(), serve(t, tlsDir, from, Selection{Path: "d", Tree: true}), tlsDir, into, "d", false)
	file, fileErr := os.Stat(into + "/d/f")
	dir, dirErr := os.Stat(into + "/d")
	if must(t, errors.Join(err, fileErr, dirErr)); file.Mode() != 0o640 || !file.ModTime().Equal(then) || dir.Mode().Perm() != 0o710 {
		t.Errorf("got a file with %s of %s, in a directory with %s", file.Mode(), file.ModTime(), dir.Mode())
	}
}

func TestDirectoriesComeBackAsPrivateAsTheyWere(t *testing.T) {
	batch := trashDir + "/" + older
	from, tlsDir := plant(t, files{batch + "/home/keys/id": "secret"}), credentials(t)
	must(t, errors.Join(os.Chmod(from+"/"+batch+"/home", 0o750), os.Chmod(from+"/"+batch+"/home/keys", 0o710)))
	for _, name := range []string{".", "home/keys", "home/keys/id"} {
		into := t.TempDir()
		_, err := Fetch(t.Context(), serve(t, tlsDir, from, Selection{Path: name}), tlsDir, into, name, false)
		home, homeErr := os.Stat(into + "/home")
		keys, keysErr := os.Stat(into + "/home/keys")
		if must(t, errors.Join(err, homeErr, keysErr)); home.Mode().Perm() != 0o750 || keys.Mode().Perm() != 0o710 {
			t.Errorf("%s: got %s and %s", name, home.Mode(), keys.Mode())
		}
	}
}

func TestAnotherKeyGetsNothing(t *testing.T) {
	into := t.TempDir()
	if _, err := Fetch(t.Context(), serve(t, credentials(t), target(t), Selection{Path: "."}), credentials(t), into, ".", false); err == nil || len(read(t, into)) > 0 {
		t.Errorf("got %v and the files %v", err, read(t, into))
	}
}

func TestList(t *testing.T) {
	var out bytes.Buffer
	must(t, List(&out, target(t), "d/a"))
	var got []keptapi.Line
	for lines := json.NewDecoder(&out); lines.More(); {
		got = append(got, keptapi.Line{})
		must(t, lines.Decode(&got[len(got)-1]))
	}
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	want := []keptapi.Line{{File: &keptapi.File{Path: "d/a", Size: 5, Batch: newer, Time: day(2)}}, {File: &keptapi.File{Path: "d/a", Size: 5, Batch: older, Time: day(1)}}, {}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
