package filetree

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func tempRoot(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestWalkIsInOrderWithAnyMemory(t *testing.T) {
	root, want := tempRoot(t), []string{"a.txt", "a/", "a/b/", "a0", "link", "many/", "\xff"}
	must(t, root.MkdirAll("a/b", 0o700), root.Mkdir("many", 0o700), root.Symlink("many", "link"))
	for i := range 1000 {
		want = append(want, fmt.Sprint("many/", i))
	}
	for _, name := range want {
		if _, err := root.Lstat(name); err != nil {
			must(t, root.WriteFile(name, nil, 0o600))
		}
	}
	slices.Sort(want)
	for _, budget := range []int{0, namesBudget} {
		var got []string
		for e, err := range walk(root, budget) {
			must(t, err)
			got = append(got, e.Path)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %d bytes (-want +got):\n%s", budget, diff)
		}
	}
}

func TestOpenRefusesSymlinksAndFIFOs(t *testing.T) {
	root := tempRoot(t)
	must(t, root.MkdirAll("dir/sub", 0o700), root.WriteFile("file", nil, 0o600), root.Symlink("dir", "to-dir"), root.Symlink("file", "to-file"),
		syscall.Mkfifo(filepath.Join(root.Name(), "fifo"), 0o600))
	if _, err := OpenDir(root, "to-dir/sub"); !errors.Is(err, ErrNotDir) {
		t.Errorf("through a symlink: got %v", err)
	}
	for _, name := range []string{"to-file", "fifo", "dir"} {
		if _, err := OpenFile(root, name); !errors.Is(err, ErrNotFile) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func readAll(t *testing.T, root *os.Root, name string, offset int64) []byte {
	f, err := OpenFile(root, name)
	must(t, err)
	var got []byte
	must(t, Read(t.Context(), f, offset, func(chunk []byte) error {
		got = append(got, chunk...)
		return nil
	}), f.Close())
	return got
}

func TestReadGivesEveryByte(t *testing.T) {
	root := tempRoot(t)
	for _, size := range []int{0, 1, blockBytes, ChunkBytes, 2*ChunkBytes + 7} {
		data := make([]byte, size)
		_, _ = rand.Read(data)
		must(t, root.WriteFile("file", data, 0o600))
		for _, offset := range []int{0, size / 3, size} {
			if got := readAll(t, root, "file", int64(offset)); !bytes.Equal(got, data[offset:]) {
				t.Errorf("of %d bytes from %d: got %d, or others", size, offset, len(got))
			}
		}
	}
}
