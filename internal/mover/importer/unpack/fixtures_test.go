package unpack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/mover/importer/confined"
)

var unlimited = Options{Budget: Unlimited}

// must is for set-up, which has no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q with %q", err, class, text)
	}
}

// fixture reads a file that testdata/generate.sh made with the real tools.
func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// text is what the compressed fixtures contain.
func text() []byte {
	var b []byte
	for i := range 300 {
		b = fmt.Appendln(b, i+1)
	}
	return b
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(data))
	must(0, w.Close())
	return b.Bytes()
}

func gunzipped(data []byte) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
}

func qcow2Image(name string) []byte {
	return must(exec.Command("xz", "-dc", filepath.Join("testdata", name+".qcow2.xz")).Output())
}

// shell runs real tools in dir, and returns what they print.
func shell(t *testing.T, dir, script string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s (make test sets up the programs)", script, err, &stderr)
	}
	return out
}

// uninstall leaves a test with the libraries alone.
func uninstall(t testing.TB) {
	for _, find := range []*func() (*confined.Program, error){&formatXz.compression.program.find, &formatZstd.compression.program.find, &findQemuImg} {
		before := *find
		*find = func() (*confined.Program, error) { return confined.Find("not-installed") }
		t.Cleanup(func() { *find = before })
	}
}

// withEachDecoder runs a test with the programs xz and zstd, and without.
func withEachDecoder(t *testing.T, test func(*testing.T)) {
	t.Run("programs", func(t *testing.T) {
		must(formatXz.compression.program.find())
		must(formatZstd.compression.program.find())
		test(t)
	})
	t.Run("libraries", func(t *testing.T) {
		uninstall(t)
		test(t)
	})
}

// An entry's body is a file's content or a link's target.
type entry struct {
	kind       byte
	name, body string
}

func tarOf(entries ...entry) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range entries {
		h := &tar.Header{Typeflag: e.kind, Name: e.name, Linkname: e.body, Mode: 0o600}
		if e.kind == tar.TypeReg {
			h.Linkname, h.Size = "", int64(len(e.body))
		}
		must(0, w.WriteHeader(h))
		must(io.WriteString(w, e.body[:h.Size]))
	}
	must(0, w.Close())
	return b.Bytes()
}

func open(t *testing.T, data []byte, name string) (*Archive, error) {
	return Open(t.Context(), bytes.NewReader(data), int64(len(data)), name)
}

// unpackInto names a single file "out".
func unpackInto(t *testing.T, dir string, data []byte, opts Options) (Result, error) {
	return unpackNamed(t, dir, "out", data, opts)
}

func unpackNamed(t *testing.T, dir, name string, data []byte, opts Options) (Result, error) {
	// Left as unpacking sets it, the limit would have the collector run through every later test.
	defer debug.SetMemoryLimit(math.MaxInt64)
	var src io.ReaderAt = bytes.NewReader(data)
	if f := detect(data); f.image != nil && f.image.measure != nil {
		file := must(os.Create(filepath.Join(t.TempDir(), "download")))
		defer func() { check(t, file.Close()) }()
		must(file.Write(data))
		src = file
	}
	a, err := Open(t.Context(), src, int64(len(data)), name)
	if err != nil {
		return Result{}, err
	}
	root := must(os.OpenRoot(dir))
	defer func() { check(t, root.Close()) }()
	return a.into(t.Context(), root, opts)
}

func wantFile(t *testing.T, data, want []byte) (path string) {
	t.Helper()
	dir := t.TempDir()
	result, err := unpackInto(t, dir, data, unlimited)
	check(t, err)
	path = filepath.Join(dir, "out")
	if got := must(os.ReadFile(path)); !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes that differ from the %d wanted", len(got), len(want))
	}
	if result != (Result{Bytes: int64(len(want)), Files: 1}) {
		t.Errorf("got %+v for one file of %d bytes", result, len(want))
	}
	if left := must(os.ReadDir(dir)); len(left) != 1 {
		t.Errorf("the directory contains %v, want only the output", left)
	}
	return path
}

// listing maps each path under dir to its mode and its content, length or target.
func listing(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, info := must(filepath.Rel(dir, path)), must(d.Info())
		switch {
		case d.Type() == fs.ModeSymlink:
			found[name] = "-> " + must(os.Readlink(path))
		case !d.Type().IsRegular():
			found[name] = info.Mode().String()
		case info.Size() > 20:
			found[name] = fmt.Sprintf("%s %d bytes", info.Mode(), info.Size())
		default:
			found[name] = fmt.Sprintf("%s %s", info.Mode(), must(os.ReadFile(path)))
		}
		return nil
	}))
	return found
}

// into writes a tree into dir, or one file under its name.
func (a *Archive) into(ctx context.Context, dir *os.Root, opts Options) (Result, error) {
	opts.Scratch = dir
	if a.IsTree() {
		return a.ToDir(ctx, dir, opts)
	}
	out := must(createFile(dir, a.Name(), fileMode))
	result, err := a.ToFile(ctx, out, opts)
	return result, errors.Join(err, out.Close())
}

// String names the formats the way suffixes do: "tar.gz", "qcow2", or "plain".
func (a *Archive) String() string {
	text := a.content.name
	for _, f := range slices.Backward(a.layers) {
		text += "." + f.name
	}
	if a.content == formatPlain && len(a.layers) > 0 {
		return text[len(formatPlain.name)+1:]
	}
	return text
}
