package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchiveReadsBackAndIgnoresTheOrderOfFiles(t *testing.T) {
	im := Image{User: "7:7", Files: []File{
		Text("/etc/a/b", "text"), Symlink("/bin/sh", "busybox"), Dir("/tmp", fs.ModeSticky|0o777), Text("/etc/a/b", "text"),
	}}
	path := filepath.Join(t.TempDir(), "new", "image.tar")
	write := func() []byte {
		must(t, im.WriteArchive(path, "localhost/test:v1"))
		data, err := os.ReadFile(path)
		must(t, err)
		return data
	}
	first := write()
	slices.Reverse(im.Files)
	if !bytes.Equal(first, write()) {
		t.Error("two archives of the same files differ")
	}

	manifest, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(path) })
	must(t, err)
	loaded, err := tarball.ImageFromPath(path, nil)
	must(t, err)
	config, err := loaded.ConfigFile()
	must(t, err)
	got := append(manifest[0].RepoTags, config.OS, config.Config.User)
	for files := tar.NewReader(mutate.Extract(loaded)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		content, err := io.ReadAll(files)
		must(t, err)
		got = append(got, fmt.Sprintf("%s %o %s%s", header.Name, header.Mode, header.Linkname, content))
	}
	want := []string{"localhost/test:v1", "linux", "7:7", "bin 755 ", "bin/sh 777 busybox", "etc 755 ", "etc/a 755 ", "etc/a/b 644 text", "tmp 1777 "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBadImagesAreRefusedAndWriteNothing(t *testing.T) {
	for _, tc := range []struct {
		tag   string
		files []File
		want  string
	}{
		{"Upper:v1", nil, "must be lowercase"},
		{"two words", nil, "invalid reference format"},
		{"a@sha256:" + strings.Repeat("0", 64), nil, "cannot have a digest"},
		{"a", []File{Text("etc/a", "")}, "not a clean absolute path"},
		{"a", []File{Text("/etc/../a", "")}, "not a clean absolute path"},
		{"a", []File{Text("/a", "1"), Text("/a", "2")}, "two different files"},
		{"a", []File{Symlink("/a", "b"), Text("/a/c", "")}, "not a directory"},
	} {
		dir := t.TempDir()
		err := Image{Files: tc.files}.WriteArchive(filepath.Join(dir, "image.tar"), tc.tag)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), tc.want) || len(left) > 0 {
			t.Errorf("got %v and the files %v, want %q and none", err, left, tc.want)
		}
	}
}

func TestParseLibraries(t *testing.T) {
	for listing, want := range map[string]string{
		"\tlinux-vdso.so.1 (0x1)\n\tlibc.so.6 => /lib/aarch64-linux-gnu/libc.so.6 (0x2)\n\t/lib/ld-linux-aarch64.so.1 (0x3)\n": "[/lib/aarch64-linux-gnu/libc.so.6 /lib/ld-linux-aarch64.so.1] <nil>",

		"\t/lib64/ld.so.2 => /usr/lib64/ld.so.2 (0x1)\n": "[/lib64/ld.so.2 /usr/lib64/ld.so.2] <nil>",
		"\tlibz.so.1 => not found\n":                     "[] its library libz.so.1 is not installed",
		"\tlibz.so.1 => /opt/lib/libz.so.1 (0x1)\n":      "[] its library /opt/lib/libz.so.1 is outside the system's directories, so it would not load in the image",
	} {
		if got := fmt.Sprintln(parseLibraries(listing)); got != want+"\n" {
			t.Errorf("%q: got %s, want %s", listing, got, want)
		}
	}
}

func TestProgramRefusesAScript(t *testing.T) {
	script := filepath.Join(t.TempDir(), "rsync")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\nexec rsync.real \"$@\"\n"), 0o755))
	if _, err := Program("/usr/bin/rsync", script); err == nil || !strings.Contains(err.Error(), "is not a Linux executable") {
		t.Errorf("got %v", err)
	}
}
