package rootfs

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/test/images"
)

// FuzzLayers takes layers apart by "|", and their entries by spaces. Whatever they
// contain, nothing beside them changes, no whiteout is left, and files come in order.
func FuzzLayers(f *testing.F) {
	f.Add("a/b=1 a.txt=2 c->a|a/.wh..wh..opq= .wh.c= c/d=3")
	f.Add("o/m/a=1 x=2 o/m/b->/x o/m/c->../m/a o/m/d=>x models->/o/m")
	f.Add("disk/a->../../beside up->..|.wh...= up/.wh.beside= up/beside=1")
	f.Fuzz(func(t *testing.T, text string) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		root, err := os.OpenRoot(t.TempDir())
		must(err)
		defer func() { _ = root.Close() }()
		must(root.Mkdir("merged", 0o755))
		must(root.WriteFile("beside", []byte("kept"), 0o644))
		for _, entries := range strings.SplitN(text, "|", 4) {
			must(root.Mkdir("layer", 0o755))
			dir, err := root.OpenRoot("layer")
			must(err)
			archive := images.Tar(strings.Fields(entries)...)
			_, err = unpack.Layer(t.Context(), bytes.NewReader(archive), int64(len(archive)), dir, unpack.Options{Budget: 1 << 20})
			must(dir.Close())
			if err == nil {
				must(Merge(t.Context(), root, "layer", "merged", true))
			}
			must(root.RemoveAll("layer"))
		}
		merged, err := root.OpenRoot("merged")
		must(err)
		defer func() { _ = merged.Close() }()
		content, err := Find(t.Context(), merged)
		must(err)
		if _, err := content.Trim(t.Context(), func(name string) bool { return !strings.HasSuffix(name, "a") }); err == nil {
			var last string
			must(content.Files(t.Context(), func(name string, _ int64) error {
				if name <= last || strings.HasSuffix(name, "a") || strings.HasPrefix(path.Base(name), whiteout) {
					t.Errorf("got %q after %q", name, last)
				}
				last = name
				return nil
			}))
		}
		entries, err := fs.ReadDir(root.FS(), ".")
		must(err)
		if data, _ := root.ReadFile("beside"); string(data) != "kept" || len(entries) != 2 {
			t.Errorf("the work directory now has %v, and its file %q", entries, data)
		}
	})
}
