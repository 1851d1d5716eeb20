package unpack

import (
	"archive/tar"
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	reg      = tar.TypeReg
	folder   = tar.TypeDir
	symlink  = tar.TypeSymlink
	hardlink = tar.TypeLink
)

// The fixtures' directories are all read-only, and their files private or setuid.
func TestExtractsWhatGNUTarWrote(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	want := map[string]string{
		"empty":                  "drwxr-xr-x",
		"read-only":              "drwxr-xr-x",
		"read-only/private":      "-rw-r--r-- 1092 bytes",
		strings.Repeat("é", 100): "-rw-r--r-- 1092 bytes",
		"setuid":                 "-rwxr-xr-x #!/bin/sh\n",
		"hard":                   "-rwxr-xr-x #!/bin/sh\n",
		"soft":                   "-> read-only/private",
		"sparse":                 "-rw-r--r-- 3145731 bytes",
	}
	for _, name := range []string{"gnu.tar.gz", "pax.tar.zst", "pax01.tar.xz"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			result, err := unpackInto(t, dir, fixture(name), unlimited)
			check(t, err)
			if diff := cmp.Diff(want, listing(t, dir)); diff != "" {
				t.Error(diff)
			}
			if want := (Result{Bytes: 2*1092 + 10 + 3145731, Files: 4, Skipped: 1}); result != want {
				t.Errorf("got %+v, want %+v", result, want)
			}
			hard := must(os.Stat(filepath.Join(dir, "hard")))
			if !os.SameFile(hard, must(os.Stat(filepath.Join(dir, "setuid")))) || hard.ModTime().Unix() != 1700000000 {
				t.Error("the hard link or its time was lost")
			}
			wantSparse(t, filepath.Join(dir, "sparse"))
			if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "sparse"))), append(make([]byte, 3<<20), "end"...)) {
				t.Error("the sparse file's content differs")
			}
		})
	}
}

// guarded is a target that contains the importer's state and has a neighbour.
type guarded struct{ outer, target string }

func newGuarded(t *testing.T) guarded {
	g := guarded{outer: t.TempDir()}
	g.target = filepath.Join(g.outer, "target")
	check(t, os.MkdirAll(filepath.Join(g.target, ".state"), 0o700))
	check(t, os.WriteFile(filepath.Join(g.target, ".state", "victim"), []byte("kept"), 0o600))
	check(t, os.WriteFile(filepath.Join(g.outer, "victim"), []byte("kept"), 0o600))
	return g
}

// unpack returns what the entries made, and fails the test if they touched anything else.
func (g guarded) unpack(t *testing.T, entries ...entry) (map[string]string, error) {
	t.Helper()
	before := listing(t, g.outer)
	_, err := unpackInto(t, g.target, tarOf(entries...), Options{Budget: Unlimited, Reserved: []string{".state"}})
	after, made := listing(t, g.outer), map[string]string{}
	for path, what := range after {
		if name, inside := strings.CutPrefix(path, "target/"); inside && !strings.HasPrefix(name, ".state") {
			made[name] = what
			delete(after, path)
		}
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Fatalf("%q reached outside: %s", entries, diff)
	}
	for _, victim := range []string{"victim", "target/.state/victim"} {
		if must(os.Stat(filepath.Join(g.outer, victim))).Sys().(*syscall.Stat_t).Nlink != 1 {
			t.Fatalf("%q linked to %s", entries, victim)
		}
	}
	return made, err
}

func TestRefusesEntries(t *testing.T) {
	for _, c := range []struct {
		class   error
		text    string
		entries []entry
	}{
		{ErrBadArchive, `contains ".."`, []entry{{reg, "../victim", "x"}}},
		{ErrBadArchive, `contains ".."`, []entry{{reg, "a/../.state/victim", "x"}}},
		{ErrBadArchive, "is absolute", []entry{{reg, "/a", "x"}}},
		{ErrBadArchive, "reserves", []entry{{symlink, ".STATE", "x"}}},
		{ErrBadArchive, "reserves", []entry{{hardlink, "a", ".state/victim"}}},
		{ErrBadArchive, `contains ".."`, []entry{{hardlink, "a", "../victim"}}},
		{ErrBadArchive, `through the symlink "a"`, []entry{{symlink, "a", ".."}, {reg, "a/victim", "x"}}},
		{ErrBadArchive, `through the symlink "a"`, []entry{{symlink, "a", "."}, {reg, "a/.state/victim", "x"}}},
		{ErrBadArchive, `through the symlink "a"`, []entry{{symlink, "a", ".state"}, {hardlink, "b", "a/victim"}}},
		{ErrBadArchive, `through the file "a"`, []entry{{reg, "a", "x"}, {reg, "a/b", "x"}}},
		{ErrBadArchive, `directory named "a"`, []entry{{folder, "a/", ""}, {symlink, "a", ".."}}},
		{ErrBadArchive, "not an earlier file", []entry{{hardlink, "a", "b"}}},
		{ErrBadArchive, "not an earlier file", []entry{{folder, "b/", ""}, {hardlink, "a", "b"}}},
		{ErrBadArchive, "has no name", []entry{{symlink, ".", ".."}}},
		{ErrBadArchive, "link target is empty", []entry{{symlink, "a", ""}}},
		{ErrUnsupported, "its type is 'M'", []entry{{'M', "a", ""}}},
		{ErrUnsupported, "longer than 255 bytes", []entry{{reg, strings.Repeat("n", 256), ""}}},
		{ErrUnsupported, "129 levels deep", []entry{{folder, strings.Repeat("d/", 129), ""}}},
		{ErrUnsupported, "the limit is 4095", []entry{{folder, strings.Repeat(strings.Repeat("d", 127)+"/", 32), ""}}},
	} {
		_, err := newGuarded(t).unpack(t, c.entries...)
		wantError(t, err, c.class, c.text)
		if len(err.Error()) > 500 {
			t.Errorf("the message is %d bytes long", len(err.Error()))
		}
	}
}

func TestLaterEntriesReplaceAndNeverWriteThrough(t *testing.T) {
	made, err := newGuarded(t).unpack(t,
		entry{symlink, "a", "../victim"}, entry{reg, "a", "1"},
		entry{symlink, "b", ".state"}, entry{folder, "b/", ""}, entry{reg, "b/victim", "2"}, entry{folder, "b", ""},
		entry{reg, "c", "3"}, entry{hardlink, "d", "c"}, entry{reg, "d", "4"}, entry{hardlink, "c", "./c"},
		entry{symlink, "e", "../victim"}, entry{hardlink, "f", "e"}, entry{reg, "f", "5"},
		entry{reg, "b/.state", "6"}, entry{reg, ".//.state/victim", "left out"}, entry{tar.TypeBlock, "device", ""})
	check(t, err)
	want := map[string]string{
		"a": "-rw-r--r-- 1", "b": "drwxr-xr-x", "b/victim": "-rw-r--r-- 2", "c": "-rw-r--r-- 3",
		"d": "-rw-r--r-- 4", "e": "-> ../victim", "f": "-rw-r--r-- 5", "b/.state": "-rw-r--r-- 6",
	}
	if diff := cmp.Diff(want, made); diff != "" {
		t.Error(diff)
	}
}

func TestRandomArchivesStayInside(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	finished := 0
	for range 300 {
		g := newGuarded(t)
		name := func() string { return pick("a", "b", "c", "d") + pick("", "", "", "/a", "/victim", "/.state/victim") }
		var entries []entry
		for range 4 {
			target := pick(".", "..", "../victim", ".state", ".state/victim", g.outer, name())
			entries = append(entries, []entry{{reg, name(), "x"}, {folder, name(), ""}, {symlink, name(), target}, {hardlink, name(), name()}}[random.IntN(4)])
		}
		if _, err := g.unpack(t, entries...); err != nil {
			wantError(t, err, ErrBadArchive, "tar entry")
		} else {
			finished++
		}
	}
	if finished < 20 {
		t.Errorf("only %d archives were extracted to their end", finished)
	}
}

func TestTarMustEndProperly(t *testing.T) {
	first := tarOf(entry{reg, "a", "1"}, entry{reg, strings.Repeat("n", 200), "2"})
	for n := tarBlock; n < len(first); n += tarBlock / 2 {
		_, err := unpackInto(t, t.TempDir(), first[:n], unlimited)
		wantError(t, err, ErrBadArchive, "cut short")
	}
	badChecksum, badHeader := gzipped(append(slices.Clone(first), make([]byte, 1<<18)...)), slices.Clone(first)
	badChecksum[len(badChecksum)-5]++
	badHeader[0]++
	for _, data := range [][]byte{badChecksum, badHeader, slices.Concat(first, []byte("x")), slices.Concat(first, text())} {
		_, err := unpackInto(t, t.TempDir(), data, unlimited)
		wantError(t, err, ErrBadArchive, "data is")
	}

	result, err := unpackInto(t, t.TempDir(), slices.Concat(gzipped(first), fixture("v7.tar.gz"), fixture("gnu.tar.gz")), unlimited)
	if err != nil || result.Files != 7 {
		t.Errorf("concatenated archives gave %+v and %v, want 7 files", result, err)
	}
}

// Each map is over the 1 MiB that archive/tar reads.
func TestSparseFilesWithVeryManyExtents(t *testing.T) {
	dir := t.TempDir()
	disk := bytes.Repeat(append(bytes.Repeat([]byte("x"), tarBlock), make([]byte, tarBlock)...), 85_000)
	check(t, os.WriteFile(filepath.Join(dir, "disk"), disk, 0o600))
	// tar looks for holes only in a file that has a real one.
	shell(t, dir, "truncate -s +1M disk; echo last >next")
	for _, format := range []string{"gnu", "pax"} {
		out := t.TempDir()
		result, err := unpackInto(t, out, shell(t, dir, "tar -c --sparse --hole-detection=raw --format="+format+" disk next"), unlimited)
		if want := (Result{Bytes: int64(len(disk)) + 1<<20 + 5, Files: 2}); err != nil || result != want {
			t.Fatalf("%s: got %+v and %v, want %+v", format, result, err, want)
		}
		shell(t, dir, "diff -r . "+out)
	}
}

func TestHolesOfASparseFileTakeNoTime(t *testing.T) {
	result, err := unpackInto(t, t.TempDir(), fixture("huge.tar.gz"), unlimited)
	if err != nil || result.Bytes != 1<<40 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestEntriesAreLimited(t *testing.T) {
	x := &extraction{job: &job{opts: unlimited}, entriesLeft: 1}
	check(t, x.admit(0))
	wantError(t, x.admit(0), ErrUnsupported, "more than 20000000 entries")
}
