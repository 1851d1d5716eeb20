package importer

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestKeyOrPrefix(t *testing.T) {
	for url, want := range map[string]map[string]string{
		"s3://bucket/model":  {"model": "one"},
		"s3://bucket/model/": {"a": "three"},
		"s3://bucket/mod":    nil,
		"s3://bucket/mod/":   nil,
		"s3://bucket/empty/": nil,
	} {
		t.Run(url, func(t *testing.T) {
			f := newFixture(t)
			for key, data := range map[string]string{"model": "one", "model-logs": "two", "model/a": "three", "empty/": "", "empty/folder/": ""} {
				f.origin.Put(key, origin.Bytes([]byte(data)))
			}
			if f.spec.URL = url; want == nil {
				f.fail(moverapi.ReasonNotFound, url)
			} else {
				f.succeed()
			}
			f.contains(want)
		})
	}
}

func manifestDigest(files map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "/") {
			text.WriteString(strings.TrimPrefix(digestOf([]byte(files[name])), "sha256:") + "  " + name + "\x00")
		}
	}
	return digestOf([]byte(text.String()))
}

func TestPrefixOfManyPagesAndOddKeys(t *testing.T) {
	f := newFixture(t)
	files := map[string]string{
		"empty": "", "folder/": "", "a b+c%20?#&.txt": "odd", "line\nbreak": "x", "日本/-rf": "y", `back\slash`: "z",
		"large": string(content(1, 45*mib+1)), "zeros": string(make([]byte, 5*mib)),
	}
	for i := range 2100 {
		files[fmt.Sprintf("d%d/e%d/%d", i/100, i%7, i)] = fmt.Sprint(i)
	}
	f.serveTree(files)
	if got := f.succeed(); got.Files != int64(len(files)-1) || got.ContentDigest != manifestDigest(files) {
		t.Errorf("got %+v, want the digest %s", got, manifestDigest(files))
	}
	f.contains(files)
}

func TestResumedPrefixFetchesOnlyWhatItLacks(t *testing.T) {
	f := newFixture(t)
	files := map[string]string{
		"a/kept": string(content(1, mib)), "b/changed": "old", "c/gone": "x", "d": "becomes a directory", "e/lost": "lost",
		"f/large": string(content(2, 5*mib)), "g/ahead": "ahead", "h/gone-ahead": "x",
	}
	f.serveTree(files)
	lift := f.origin.Inject(origin.Fault{Key: "set/f/large", Stall: true, After: 70_000})
	_, _, stop := f.start()
	f.await("a saved position", func() bool { r := f.saved(); return r.Prefix != nil && r.Prefix.At.Offset == 70_000 })
	stop()
	lift()
	f.contains(nil)

	for _, name := range []string{"c/gone", "d", "h/gone-ahead"} {
		f.origin.Delete("set/" + name)
		delete(files, name)
	}
	files["b/changed"], files["d/new"] = "new", "new"
	f.serveTree(files)
	lost, _ := filepath.Glob(filepath.Join(f.spec.Dir, moverapi.StateDir, "*", outputName, "e/lost"))
	f.must(os.Remove(lost[0]))

	var result moverapi.Result
	want := []string{"/bucket/set/b/changed", "/bucket/set/d/new", "/bucket/set/e/lost", "/bucket/set/g/ahead"}
	if got, whole := f.asked(func() { result = f.succeed() }); got != 5*mib-70_000 || !slices.Equal(whole, want) {
		t.Errorf("resuming asked for %d bytes and %v", got, whole)
	}
	if result.ContentDigest != manifestDigest(files) {
		t.Errorf("the digest is %s, want %s", result.ContentDigest, manifestDigest(files))
	}
	f.contains(files)
}

func TestPrefixChangedBetweenListingAndReading(t *testing.T) {
	f := newFixture(t)
	f.serveTree(map[string]string{"a": "first", "b": "old", "c": "gone"})
	f.spec.Connections = 1
	lift := f.origin.Inject(origin.Fault{Key: "set/a", Stall: true, After: 1})
	im, wait, _ := f.start()
	f.await("the first byte", func() bool { return im.Progress().BytesDone == 1 })
	f.serveTree(map[string]string{"b": "new"})
	f.origin.Delete("set/c")
	lift()
	if got := wait(); !got.Succeeded {
		t.Fatalf("got %+v", got)
	}
	f.contains(map[string]string{"a": "first", "b": "new"})
}

func TestLaterCopyMustEqualTheFirst(t *testing.T) {
	for _, url := range []string{"s3://bucket/set/", "s3://bucket/set/a"} {
		t.Run(url, func(t *testing.T) {
			f := newFixture(t)
			f.serveTree(map[string]string{"a": "one", "b": "two"})
			f.spec.URL = url
			f.spec.ExpectDigest = f.succeed().ContentDigest
			f.spec.Dir = t.TempDir()
			f.succeed()

			f.spec.Dir = t.TempDir()
			f.origin.Put("set/a", origin.Bytes([]byte("uno")))
			f.spec.RejectVersion = f.fail(moverapi.ReasonContentChanged, f.spec.ExpectDigest).SourceVersion
			f.fail(moverapi.ReasonVersionRejected)
			f.contains(nil)
		})
	}
}

func TestPrefixIsRefusedBeforeAnyDownload(t *testing.T) {
	for name, c := range map[string]struct {
		key     string
		maxSize int64
		reason  moverapi.Reason
	}{
		"escaping key": {key: "x/../../../../outside", reason: moverapi.ReasonBadKey},
		"collision":    {key: "theirs/b", reason: moverapi.ReasonTargetNotEmpty},
		"too large":    {key: "b", maxSize: 2*minObjectCharge - 1, reason: moverapi.ReasonTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("theirs/a", "kept")
			f.serveTree(map[string]string{"a": "one", c.key: "two"})
			f.spec.MaxSize = c.maxSize
			if got := f.served(func() { f.fail(c.reason) }); got != 0 {
				t.Errorf("fetched %d bytes", got)
			}
			f.contains(map[string]string{"theirs/a": "kept"})
		})
	}
}

func TestKeysThatCannotBePaths(t *testing.T) {
	for _, c := range []struct {
		keys []string
		want string
	}{
		{[]string{"p/", "p/a", "p/a-b", "p/ab/c", "p/b/", "p/b/.kubestow", "p/c..d"}, ""},
		{[]string{"p/.."}, "not a safe path"},
		{[]string{"p//etc/passwd"}, "not a safe path"},
		{[]string{"p//"}, "not a safe path"},
		{[]string{"p/./"}, "not a safe path"},
		{[]string{"p/a/./b"}, "not a safe path"},
		{[]string{"p/a\x00"}, "not a safe path"},
		{[]string{"p/.KubeStow/finished"}, "mover's state"},
		{[]string{"p/a", "p/a-b", "p/a/b"}, "needs a directory"},
		{[]string{"p/a", "p/a/"}, "needs a directory"},
		{[]string{"p/b", "p/a"}, "out of order"},
		{[]string{"p/a", "p/a"}, "out of order"},
		{[]string{"q/a"}, "not under the prefix"},
		{[]string{"p/" + strings.Repeat("x", 256)}, "255 bytes"},
		{[]string{"p/" + strings.Repeat("x/", 128) + "x"}, "128 levels"},
	} {
		checker, got := keyChecker{prefix: "p/", atRoot: true}, ""
		for _, key := range c.keys {
			if _, err := checker.check(source.Object{Key: key}); err != nil {
				got = err.Error()
			}
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q: got %q, want %q", c.keys, got, c.want)
		}
	}
}
