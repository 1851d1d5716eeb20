package importer

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"kubestow.io/kubestow/internal/mover/importer/source"
)

func TestTornWriteLeavesTheRecordBefore(t *testing.T) {
	f := newFixture(t)
	file, err := os.Create(filepath.Join(f.spec.Dir, journalName))
	f.must(err)
	defer func() { _ = file.Close() }()
	j, err := readJournal(file, 0)
	f.must(err)
	f.must(j.commit(func(r *record) { r.Target = "before" }))
	f.must(j.advance(func(r *record) { r.Target = "after" }))
	for _, want := range []string{"after", "before"} {
		got, err := readJournal(file, 0)
		f.must(err)
		if got.record.Target != want {
			t.Errorf("read %q, want %q", got.record.Target, want)
		}
		_, err = file.WriteAt([]byte("torn"), int64(j.record.Sequence%2)*slotBytes+30)
		f.must(err)
	}
}

func TestDownloadWaitsForAFlushAndNeverRepeatsAFailedOne(t *testing.T) {
	f := newFixture(t)
	f.serve("file", make([]byte, 2*windowBytes))
	src, err := source.Open(t.Context(), f.spec, &source.Redactor{}, func(error) {})
	f.must(err)
	defer src.Close()
	var received, flushes atomic.Int64
	verdict, ended := make(chan error), make(chan error)
	p := &pipeline{source: src, connections: 4, received: &received, checkpoint: func() func() error {
		flushes.Add(1)
		return func() error { return <-verdict }
	}}
	go func() {
		ended <- p.run(context.Background(), 2*windowBytes, func(yield func(*piece, error) bool) {
			object := source.Object{Size: 2 * windowBytes}
			for at := int64(0); at < object.Size && yield(&piece{object: object, offset: at, length: mib, stream: func([]byte) error { return nil }}, nil); {
				at += mib
			}
		})
	}()
	f.await("a full window", func() bool { return received.Load() >= windowBytes })
	lost := errors.New("the disk lost a write")
	verdict <- lost
	close(verdict)
	if err := <-ended; !errors.Is(err, lost) || flushes.Load() != 1 || received.Load() != windowBytes {
		t.Errorf("got %v after %d flushes and %d bytes", err, flushes.Load(), received.Load())
	}
}
