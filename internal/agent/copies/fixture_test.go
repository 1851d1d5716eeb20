package copies

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	first  = "11111111-2222-3333-4444-555555555555"
	second = "22222222-2222-3333-4444-555555555555"
)

var (
	source  = strings.Repeat("a", 32)
	longAgo = time.Unix(1e9, 0)
	// ofAnArchive is a content digest that no files give.
	ofAnArchive = "sha256:" + strings.Repeat("0", 64)
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// files is a tree by path. A symlink's text is "->" and its target, a program's
// starts with "#!", and only a directory that is empty is there, with a final slash.
type files map[string]string

func model() files {
	return files{"a.txt": "one", "a/b": "two", "a/c/d": "three", "empty": "", "link": "->a/b", "nothing/": "", "tool": "#!run"}
}

func (f files) with(name, text string) files {
	f[name] = text
	return f
}

func (f files) entries() (entries []filelist.Entry) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		text := f[name]
		e := filelist.Entry{Path: name, Kind: filelist.File, Size: int64(len(text)), Sum: sha256.Sum256([]byte(text))}
		if target, ok := strings.CutPrefix(text, "->"); ok {
			e = filelist.Entry{Path: name, Kind: filelist.Symlink, Target: target}
		} else if strings.HasSuffix(name, "/") {
			e = filelist.Entry{Path: name, Kind: filelist.Dir}
		} else if strings.HasPrefix(text, "#!") {
			e.Kind = filelist.Executable
		}
		entries = append(entries, e)
	}
	return entries
}

// record is what the first release wrote for a prefix with these files.
func (f files) record() record {
	r, h := record{Source: source}, sha256.New()
	for _, e := range f.entries() {
		if e.IsFile() {
			r.Files, r.Bytes = r.Files+1, r.Bytes+e.Size
			_, _ = fmt.Fprintf(h, "%x  %s\x00", e.Sum, e.Path)
		}
	}
	r.Digest = fmt.Sprintf("sha256:%x", h.Sum(nil))
	return r
}

// write leaves the modes that a strict umask would.
func (f files) write(t *testing.T, dir string) {
	for _, e := range f.entries() {
		name := filepath.Join(dir, e.Path)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		switch e.Kind {
		case filelist.Dir:
			must(t, os.Mkdir(name, 0o700))
		case filelist.Symlink:
			must(t, os.Symlink(e.Target, name))
		case filelist.Executable:
			must(t, os.WriteFile(name, []byte(f[e.Path]), 0o700), os.Chmod(name, fs.ModeSetuid|0o770), os.Chtimes(name, longAgo, longAgo))
		default:
			must(t, os.WriteFile(name, []byte(f[e.Path]), 0o600), os.Chtimes(name, longAgo, longAgo))
		}
	}
}

func writeEntries(t *testing.T, name string, entries []filelist.Entry) {
	f, err := os.Create(name)
	must(t, err)
	w := filelist.NewWriter(f)
	for _, e := range entries {
		must(t, w.Write(e))
	}
	must(t, w.Close(), f.Close())
}

// rot changes a file as a disk would, with no trace in its size or its time of modification.
func rot(t *testing.T, name string) {
	text, err := os.ReadFile(name)
	must(t, err)
	text[len(text)-1] ^= 1
	must(t, os.WriteFile(name, text, 0), os.Chtimes(name, longAgo, longAgo))
}

// rig is a pool, and the Node of its keeper. The test is the controller and the movers.
type rig struct {
	*testing.T
	store    *store
	keeper   *Keeper
	registry *prometheus.Registry
	stop     func()

	mu     sync.Mutex
	orders map[string]datasetdir.Order
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return &rig{T: t, store: &store{pool: t.TempDir()}, orders: map[string]datasetdir.Order{}}
}

func (r *rig) Orders() (map[string]datasetdir.Order, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.orders), true
}

func (*rig) Writing(string) (bool, string)                { return false, "" }
func (*rig) AwaitUnmounted(context.Context, string) error { return nil }
func (*rig) ConfirmRemoval(context.Context, string) error { return nil }

var (
	often  = Checking{Interval: time.Second, Rate: 1 << 30}
	rarely = Checking{Interval: time.Hour, Rate: 1 << 30}
)

func (r *rig) start(checking Checking) {
	r.registry = prometheus.NewRegistry()
	keeper := NewKeeper(r.store.pool, r, checking, r.registry, func() {})
	keeper.checker.lookInterval = time.Millisecond
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { keeper.Run(ctx) })
	r.keeper, r.stop = keeper, func() { cancel(); running.Wait() }
	r.Cleanup(r.stop)
}

func (r *rig) order(uid string, order datasetdir.Order) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.orders[uid] = order; r.keeper != nil {
		r.keeper.Wake()
	}
}

func (r *rig) path(uid string, names ...string) string {
	return filepath.Join(r.store.pool, datasetdir.Dir(uid), filepath.Join(names...))
}

func (r *rig) data(uid, name string) string { return r.path(uid, datasetdir.Data, name) }

func (r *rig) eventually(check func() error) {
	r.Helper()
	var last error
	if wait.PollUntilContextTimeout(r.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		r.Fatal(last)
	}
}

func (r *rig) await(uid string, wanted func(Copy) bool) (c Copy) {
	r.Helper()
	r.eventually(func() error {
		all, _ := r.keeper.Copies()
		i := slices.IndexFunc(all, func(c Copy) bool { return c.UID == uid && wanted(c) })
		if i < 0 {
			return fmt.Errorf("the keeper reports %+v", all)
		}
		c = all[i]
		return nil
	})
	return c
}

func isSound(c Copy) bool { return c.State == v1alpha1.NodeCopyPublished && c.List != "" }

func (r *rig) awaitDamage(uid, words string) {
	r.Helper()
	if c := r.await(uid, func(c Copy) bool { return c.State == v1alpha1.NodeCopyDamaged }); !strings.Contains(c.Damage, words) {
		r.Errorf("the damage is %q, want %q", c.Damage, words)
	}
}

// fill is a mover up to its marker. It returns the files that it had to write.
func (r *rig) fill(uid string, want files) (written []string) {
	r.Helper()
	staging := r.path(uid, datasetdir.Staging)
	r.eventually(func() error { _, err := os.Stat(staging); return err })
	bases, _ := os.ReadDir(r.path(uid, datasetdir.Base))
	own := maps.Clone(want)
	var links []filelist.Entry
	for _, e := range want.entries() {
		for _, base := range bases {
			target := filepath.Join(base.Name(), datasetdir.Data, e.Path)
			if text, err := os.ReadFile(r.path(uid, datasetdir.Base, target)); err == nil && e.IsFile() && e.Target == "" && string(text) == want[e.Path] {
				e.Target = target
				links = append(links, e)
				delete(own, e.Path)
			}
		}
		if e.IsFile() && e.Target == "" {
			written = append(written, e.Path)
		}
	}
	own.write(r.T, filepath.Join(staging, source))
	must(r.T, os.Mkdir(filepath.Join(staging, moverapi.StateDir), 0o700))
	writeEntries(r.T, filepath.Join(staging, datasetdir.StagedList), want.entries())
	writeEntries(r.T, filepath.Join(staging, datasetdir.StagedLinks), links)
	return written
}

func (r *rig) mark(uid string, as record) {
	text, err := json.Marshal(moverapi.Marker{Version: 1, Owner: datasetdir.Owner(uid), Path: as.Source, Bytes: as.Bytes, Files: as.Files, ContentDigest: as.Digest})
	name := r.path(uid, datasetdir.Staging, moverapi.MarkerPath(datasetdir.Owner(uid)))
	must(r.T, err, os.WriteFile(name+draftSuffix, text, 0o600), os.Rename(name+draftSuffix, name))
}

// copy has the running keeper make or repair a copy, and returns the files that the mover wrote.
func (r *rig) copy(uid string, want files, bases string) (written []string) {
	r.Helper()
	r.order(uid, datasetdir.Order{State: datasetdir.Copying, Bases: bases, Expect: datasetdir.ExpectContent})
	written = r.fill(uid, want)
	r.mark(uid, want.record())
	r.finish(uid, want)
	return written
}

func (r *rig) finish(uid string, want files) {
	r.Helper()
	r.await(uid, isSound)
	r.order(uid, datasetdir.Order{State: datasetdir.Ready})
	r.eventually(func() error {
		if all, err := r.store.scan(); err != nil || all[uid].untidy {
			return errors.Join(errors.New("something is left beside the copy"), err)
		}
		return nil
	})
	r.wantFiles(uid, want)
}

// publish takes the steps itself, with no keeper.
func (r *rig) publish(uid string, want files, order datasetdir.Order) {
	r.Helper()
	must(r.T, r.store.stage(r.Context(), uid, order, ""))
	r.fill(uid, want)
	r.mark(uid, want.record())
	must(r.T, r.store.seal(uid), r.store.publish(r.Context(), uid, order), r.store.tidy(uid))
}

func (r *rig) wantFiles(uid string, want files) {
	r.Helper()
	got, tree := files{}, os.DirFS(r.data(uid, "."))
	must(r.T, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		must(r.T, err)
		mode := dirMode
		switch entry.Type() {
		case fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			got[name] = "->" + target
			return err
		case fs.ModeDir:
			if inside, _ := fs.ReadDir(tree, name); len(inside) == 0 {
				got[name+"/"] = ""
			}
		case 0:
			text, err := fs.ReadFile(tree, name)
			must(r.T, err)
			if got[name] = string(text); !strings.HasPrefix(got[name], "#!") {
				mode = fileMode
			}
		}
		if info.Mode()&^fs.ModeDir != mode {
			r.Errorf("%s has mode %s", name, info.Mode())
		}
		return nil
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("the copy's files (-want +got):\n%s", diff)
	}
}

func (r *rig) stat(name string) fs.FileInfo {
	r.Helper()
	info, err := os.Lstat(name)
	must(r.T, err)
	return info
}

func (r *rig) wantWritten(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("the mover wrote %q, want %q", got, want)
	}
}

func (r *rig) wantShared(name string, shared bool) {
	r.Helper()
	if got := os.SameFile(r.stat(r.data(first, name)), r.stat(r.data(second, name))); got != shared {
		r.Errorf("%s is stored once: got %t", name, got)
	}
}
