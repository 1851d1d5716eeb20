package journal

import (
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTornWriteLeavesTheRecordBefore(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "journal"))
	must(t, err)
	defer func() { _ = file.Close() }()
	j, err := Read(file, 0)
	must(t, err)
	must(t, j.Commit(func(r *Record) { r.Target = "before" }))
	must(t, j.Advance(func(r *Record) { r.Target = "after" }))
	for _, want := range []string{"after", "before"} {
		got, err := Read(file, 0)
		must(t, err)
		if got.Record.Target != want {
			t.Errorf("read %q, want %q", got.Record.Target, want)
		}
		_, err = file.WriteAt([]byte("torn"), int64(j.Record.Sequence%2)*slotBytes+30)
		must(t, err)
	}
}
