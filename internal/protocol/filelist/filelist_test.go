package filelist

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func collect(entries iter.Seq2[Entry, error]) (all []Entry, err error) {
	for e, err := range entries {
		if err != nil {
			return all, err
		}
		all = append(all, e)
	}
	return all, nil
}

func TestAListReadsBackWholeOrNotAtAll(t *testing.T) {
	want := []Entry{
		{Path: "a-b", Kind: File, Size: 1 << 40, Sum: Sum{1}, Key: "etag:1", ModTime: -5},
		{Path: "a/", Kind: Dir},
		{Path: "a/\xff\n", Kind: Executable, Sum: Sum{2}, Target: "a-b"},
		{Path: "implied/link", Kind: Symlink, Target: "/etc"},
	}
	var list bytes.Buffer
	w := NewWriter(&list)
	for _, e := range want {
		if err := w.Write(e); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	r := NewReader(bytes.NewReader(list.Bytes()))
	for i := range want {
		got, err := collect(NewReaderAt(bytes.NewReader(list.Bytes()), r.Offset()).All())
		if diff := cmp.Diff(want[i:], got); diff != "" || err != nil {
			t.Errorf("from entry %d: %v (-want +got):\n%s", i, err, diff)
		}
		_, _ = r.Next()
	}
	for n := range list.Len() {
		if _, err := collect(NewReader(bytes.NewReader(list.Bytes()[:n])).All()); !errors.Is(err, ErrInvalid) {
			t.Errorf("cut at byte %d: %v", n, err)
		}
	}
	if _, err := NewReader(strings.NewReader(strings.Replace(list.String(), "list 1", "list 2", 1))).Next(); !errors.Is(err, ErrInvalid) {
		t.Errorf("another version: %v", err)
	}
}

func TestWhatCannotBeOneTreeIsRefused(t *testing.T) {
	file := func(path string) Entry { return Entry{Path: path, Kind: File} }
	for _, entries := range [][]Entry{
		{file("../a")}, {file("/a")}, {file("a//b")}, {file("a/./b")}, {file("a\x00")}, {file("")}, {file("a/")},
		{file(strings.Repeat("a", maxText+1))}, {{Path: "a"}}, {{Path: "a", Kind: File, Size: -1}}, {{Path: "a", Kind: File, Target: "../b"}},
		{file("b"), file("a")}, {file("a"), file("a")},
		{{Path: "a", Kind: Symlink}, file("a-b"), file("a/b")},
		{file("a"), {Path: "a/", Kind: Dir}},
	} {
		w := NewWriter(io.Discard)
		for i, e := range entries {
			if err := w.Write(e); errors.Is(err, ErrInvalid) != (i == len(entries)-1) {
				t.Errorf("%.40q: %v", e.Path, err)
			}
		}
	}
}

func TestDescribe(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	if err := errors.Join(root.Mkdir("a", 0o755), root.WriteFile("a/b", []byte("x"), 0o755), root.WriteFile("a-b", nil, 0o644), root.Symlink("a", "a0")); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(root.Name()+"/fifo", 0o644); err != nil {
		t.Fatal(err)
	}
	for _, want := range []Entry{{Path: "a-b", Kind: File}, {Path: "a/", Kind: Dir}, {Path: "a/b", Kind: Executable, Size: 1}, {Path: "a0", Kind: Symlink, Target: "a"}, {Path: "fifo"}} {
		info, err := root.Lstat(want.Path)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Describe(want.Path, info, root); got != want || errors.Is(err, ErrSpecial) != (want.Kind == 0) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}
