//go:build servers

package servers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/origin"
)

// files are contents by path.
type files map[string]string

// write puts the files in a new directory.
func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// noise is content that does not compress.
func noise(t *testing.T, seed uint64, size int64) string {
	t.Helper()
	data, err := io.ReadAll(origin.Generated(seed, size).Reader())
	must(t, err)
	return string(data)
}

// describeTree has a line for each file and link under dir, apart from the mover's state.
func describeTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == moverapi.StateDir:
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(dir, name))
			tree[name] = "link to " + target
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		tree[name] = fmt.Sprintf("%d bytes, %x", len(data), sha256.Sum256(data))
		return err
	}))
	return tree
}

// importRun is one stow-mover import, which may be run again.
type importRun struct {
	url   string
	flags []string
	// secret has the keys of the Secret, and env more variables as NAME=VALUE.
	secret files
	env    []string
	// dir is the volume. If it is empty, the first run makes one.
	dir string
}

// imported is how a run ended.
type imported struct {
	moverapi.Result
	t        *testing.T
	dir, log string
}

func (r *importRun) start(t *testing.T, more ...string) (p *process.Process, scratch string) {
	t.Helper()
	if scratch = t.TempDir(); r.dir == "" {
		r.dir = t.TempDir()
	}
	args := append([]string{"import", r.url, r.dir, "--result-file", filepath.Join(scratch, "result")}, r.flags...)
	if r.secret != nil {
		args = append(args, "--credentials-dir", r.secret.write(t))
	}
	p, err := process.Start(process.Spec{
		Path: program(t, "stow-mover"), Args: append(args, more...), Env: environment(t, r.env...), LogPath: filepath.Join(scratch, "log"),
	})
	must(t, err)
	t.Cleanup(p.Kill)
	return p, scratch
}

func waitForExit(t *testing.T, p *process.Process) {
	t.Helper()
	must(t, process.Poll(t.Context(), 3*time.Minute, func(context.Context) error {
		if _, ended := p.ExitCode(); !ended {
			return errors.New("stow-mover is still running")
		}
		return nil
	}))
}

// run waits for the result, and fails the test if a value of the Secret was shown.
func (r *importRun) run(t *testing.T) imported {
	t.Helper()
	p, scratch := r.start(t)
	waitForExit(t, p)
	log, err := os.ReadFile(filepath.Join(scratch, "log"))
	must(t, err)
	text, err := os.ReadFile(filepath.Join(scratch, "result"))
	if err != nil {
		t.Fatalf("stow-mover left no result:\n%s", log)
	}
	result, err := moverapi.ParseResult(string(text))
	must(t, err)
	for key, value := range r.secret {
		if key != moverapi.KeyUsername && len(value) >= 8 && strings.Contains(string(log)+string(text), value) {
			t.Errorf("the Secret's %s is in the output:\n%s", key, log)
		}
	}
	return imported{Result: result, t: t, dir: r.dir, log: string(log)}
}

// interrupt starts a slow run, and stops it once it has written some MiB of a file.
func (r *importRun) interrupt(t *testing.T) {
	t.Helper()
	p, _ := r.start(t, "--bandwidth-limit", "8Mi", "--connections", "1")
	must(t, process.Poll(t.Context(), time.Minute, func(context.Context) error {
		if err := p.Err(); err != nil {
			t.Fatal(err)
		}
		if !hasDataAt(filepath.Join(r.dir, moverapi.StateDir), 5<<20) {
			return errors.New("too little is downloaded")
		}
		return nil
	}))
	p.Terminate()
	waitForExit(t, p)
}

// hasDataAt looks at content, since the mover gives a file its length first.
func hasDataAt(dir string, offset int64) (found bool) {
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if f, err := os.Open(name); err == nil {
			var data [8]byte
			_, _ = f.ReadAt(data[:], offset)
			found = found || data != [8]byte{}
			_ = f.Close()
		}
		return nil
	})
	return found
}

// wantFiles wants success, and just these files.
func (i imported) wantFiles(want files) imported {
	i.t.Helper()
	return i.wantSameAs(want.write(i.t))
}

// wantSameAs wants success, and the files and links that dir has.
func (i imported) wantSameAs(dir string) imported {
	i.t.Helper()
	if !i.Succeeded {
		i.t.Fatalf("the import failed:\n%s", i.log)
	}
	if diff := cmp.Diff(describeTree(i.t, dir), describeTree(i.t, i.dir)); diff != "" {
		i.t.Errorf("the volume (-want +got):\n%s", diff)
	}
	return i
}

var resumed = regexp.MustCompile(`Resuming .*[1-9]\d{6}`)

// wantResumed wants the run to have kept a megabyte or more.
func (i imported) wantResumed() {
	i.t.Helper()
	if !resumed.MatchString(i.log) {
		i.t.Errorf("the run did not resume:\n%s", i.log)
	}
}

// wantFailure wants a reason, a message with all these words, and nothing published.
func (i imported) wantFailure(reason moverapi.Reason, words ...string) {
	i.t.Helper()
	if i.Succeeded || i.Reason != reason {
		i.t.Fatalf("want the reason %s, got:\n%s", reason, i.log)
	}
	for _, word := range words {
		if !strings.Contains(i.Message, word) {
			i.t.Errorf("want %q in the message: %s", word, i.Message)
		}
	}
	if tree := describeTree(i.t, i.dir); len(tree) > 0 {
		i.t.Errorf("a failed import has published %v", tree)
	}
}
