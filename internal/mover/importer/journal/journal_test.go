package journal

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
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

func TestReadsTheReleasedFormat(t *testing.T) {
	read := func(text string) (*Journal, error) {
		slot := binary.BigEndian.AppendUint32([]byte("KUBESTOW"), uint32(len(text)))
		slot = binary.BigEndian.AppendUint32(slot, crc32.ChecksumIEEE([]byte(text)))
		file, err := os.Create(filepath.Join(t.TempDir(), "journal"))
		must(t, err)
		defer func() { _ = file.Close() }()
		_, err = file.WriteAt(append(slot, text...), 16<<10)
		must(t, err)
		return Read(file, 0)
	}
	j, err := read(`{"version":1,"sequence":3,"owner":"o","target":"t","head":"h","finished":{"files":2},
		"object":{"source":"s","at":{"offset":5,"hashes":{"md5":"AQ=="}},"complete":true},
		"prefix":{"source":"s","plan":2,"done":7,"at":{"offset":1}},
		"publish":{"from":"output","to":".","marker":{"bytes":9},"filling":"ZA=="},
		"mismatch":{"wanted":"w","observed":"x","version":"v","times":2,"at":"1970-01-01T00:00:01Z"}}`)
	must(t, err)
	want := Record{
		Version: 1, Sequence: 3, Owner: "o", Target: "t", Head: "h", Finished: &moverapi.Marker{Files: 2},
		Object:   &Object{Source: "s", At: Position{Offset: 5, Hashes: map[string][]byte{"md5": {1}}}, Complete: true},
		Prefix:   &Prefix{Source: "s", Plan: 2, Done: 7, At: Position{Offset: 1}},
		Publish:  &Publish{From: "output", To: ".", Marker: moverapi.Marker{Bytes: 9}, Filling: []byte("d")},
		Mismatch: &Mismatch{Wanted: "w", Observed: "x", Version: "v", Times: 2, At: time.Unix(1, 0)},
	}
	if diff := cmp.Diff(want, j.Record); diff != "" {
		t.Errorf("record (-want +got):\n%s", diff)
	}
	if _, err := read(`{"version":2,"sequence":3}`); err == nil {
		t.Error("an unknown version was read")
	}
}
