package copies

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const uid = "11111111-2222-3333-4444-555555555555"

var source = strings.Repeat("a", 32)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func writeMarker(staging, path string) error {
	text, err := json.Marshal(moverapi.Marker{Version: 1, Owner: datasetdir.Owner(uid), Path: path, Bytes: 2, Files: 1, ContentDigest: "sha256:" + strings.Repeat("0", 64)})
	return errors.Join(err, os.WriteFile(filepath.Join(staging, moverapi.MarkerPath(datasetdir.Owner(uid))), text, 0o600))
}

// filled is a pool in which a mover has finished, beside a directory that is none of its business.
func filled(t *testing.T) (s store, dir, outside string) {
	s = store(t.TempDir())
	dir, outside = filepath.Join(string(s), datasetdir.Dir(uid)), filepath.Join(string(s), "neighbour")
	staging := filepath.Join(dir, datasetdir.Staging)
	must(t, s.stage(uid), os.MkdirAll(filepath.Join(staging, source, "sub"), 0o700), os.Mkdir(filepath.Join(staging, moverapi.StateDir), 0o700),
		os.WriteFile(filepath.Join(staging, source, "sub", "file"), []byte("hi"), 0o600), writeMarker(staging, source),
		os.Mkdir(outside, 0o700), os.WriteFile(filepath.Join(outside, "secret"), nil, 0o600))
	t.Cleanup(func() {
		wantMode(t, outside, fs.ModeDir|0o700)
		wantMode(t, filepath.Join(outside, "secret"), 0o600)
	})
	return s, dir, outside
}

func wantMode(t *testing.T, name string, want fs.FileMode) {
	t.Helper()
	if info, err := os.Lstat(name); err != nil {
		t.Error(err)
	} else if info.Mode() != want {
		t.Errorf("%s has mode %s, want %s", name, info.Mode(), want)
	}
}

func wantState(t *testing.T, s store, want v1alpha1.NodeCopyState) {
	t.Helper()
	if all, err := s.scan(); err != nil || all[uid].State != want {
		t.Errorf("the scan gave %+v, %v, want %q", all, err, want)
	}
}

func TestLifeOfACopy(t *testing.T) {
	s, dir, outside := filled(t)
	staged := filepath.Join(dir, stagedPath(source))
	must(t, os.Symlink(outside, filepath.Join(staged, "link")), os.WriteFile(filepath.Join(staged, "tool"), nil, 0o600), os.Chmod(filepath.Join(staged, "tool"), fs.ModeSetuid|0o770))
	// As a crash in the middle of publishing leaves it.
	must(t, os.WriteFile(filepath.Join(dir, datasetdir.Record), []byte(`{"sou`), 0o600))
	wantState(t, s, v1alpha1.NodeCopyPartial)

	must(t, s.publish(t.Context(), uid))
	wantState(t, s, v1alpha1.NodeCopyPublished)
	for name, mode := range map[string]fs.FileMode{".": fs.ModeDir | 0o755, "sub": fs.ModeDir | 0o755, "sub/file": 0o644, "tool": 0o755} {
		wantMode(t, filepath.Join(dir, datasetdir.Data, name), mode)
	}
	must(t, s.unstage(uid), s.condemn(uid))
	wantState(t, s, v1alpha1.NodeCopyRemoving)
	must(t, s.purge(uid))
	wantState(t, s, "")
}

func TestPublishRefusesWhatNoMoverLeaves(t *testing.T) {
	for name, spoil := range map[string]func(staging, outside string) error{
		"content is a symlink": func(staging, outside string) error {
			return errors.Join(os.RemoveAll(filepath.Join(staging, source)), os.Symlink(outside, filepath.Join(staging, source)))
		},
		"content is missing":     func(staging, _ string) error { return os.RemoveAll(filepath.Join(staging, source)) },
		"a FIFO":                 func(staging, _ string) error { return syscall.Mkfifo(filepath.Join(staging, source, "pipe"), 0o600) },
		"the marker leads out":   func(staging, _ string) error { return writeMarker(staging, "../../../../neighbour") },
		"the marker names a dot": func(staging, _ string) error { return writeMarker(staging, ".") },
	} {
		t.Run(name, func(t *testing.T) {
			s, dir, outside := filled(t)
			must(t, spoil(filepath.Join(dir, datasetdir.Staging), outside))
			err := s.publish(t.Context(), uid)
			if _, ok := errors.AsType[damage](err); !ok {
				t.Errorf("got %v, want damage", err)
			}
			wantState(t, s, v1alpha1.NodeCopyPartial)
			must(t, s.condemn(uid), s.purge(uid))
		})
	}
}

func TestScanTellsLossFromIgnorance(t *testing.T) {
	for _, lost := range []string{"data/sub", datasetdir.Data, datasetdir.Record} {
		s, dir, _ := filled(t)
		must(t, s.publish(t.Context(), uid), s.unstage(uid), os.RemoveAll(filepath.Join(dir, lost)))
		wantState(t, s, v1alpha1.NodeCopyDamaged)
	}
	wantState(t, store(t.TempDir()), "")
	if all, err := store(filepath.Join(t.TempDir(), "missing")).scan(); err == nil {
		t.Errorf("a missing pool gave %v and no error", all)
	}
}

func TestNextStep(t *testing.T) {
	done := found{NodeCopy: v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPartial}, staged: true, filled: true}
	whole := found{NodeCopy: v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPublished}}
	for _, tc := range []struct {
		name    string
		found   found
		wanted  datasetdir.State
		writing bool
		want    step
	}{
		{"publishes", done, datasetdir.Copying, false, stepPublish},
		{"not under a mover", done, datasetdir.Copying, true, stepNone},
		{"no label deletes nothing", whole, "", false, stepNone},
		{"nor does one from a newer manager", whole, "archiving", false, stepNone},
		{"a whole copy is not staged again", whole, datasetdir.Copying, false, stepNone},
		{"removes when told", whole, datasetdir.Removing, false, stepRemove},
	} {
		if got := nextStep(tc.found, tc.wanted, tc.writing); got != tc.want {
			t.Errorf("%s: got step %d, want %d", tc.name, got, tc.want)
		}
	}
}
