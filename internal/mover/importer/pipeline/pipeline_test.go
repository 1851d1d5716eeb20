package pipeline

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestDownloadWaitsForAFlushAndNeverRepeatsAFailedOne(t *testing.T) {
	const mib = 1 << 20
	server, err := origin.Start(origin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	spec := moverapi.ImportSpec{URL: server.Put("file", origin.Generated(1, 2*WindowBytes))}
	src, err := source.Open(t.Context(), spec, &source.Redactor{}, func(error) {})
	if err != nil {
		t.Fatal(err)
	}
	defer src.Close()
	var received, flushes atomic.Int64
	verdict, ended := make(chan error), make(chan error)
	p := &Pipeline{Source: src, Connections: 4, Received: &received, Checkpoint: func() func() error {
		flushes.Add(1)
		return func() error { return <-verdict }
	}}
	go func() {
		ended <- p.Run(context.Background(), 2*WindowBytes, func(yield func(*Piece, error) bool) {
			object := source.Object{Size: 2 * WindowBytes}
			for at := int64(0); at < object.Size && yield(&Piece{Object: object, Offset: at, Length: mib, Stream: func([]byte) error { return nil }}, nil); {
				at += mib
			}
		})
	}()
	for deadline := time.Now().Add(time.Minute); received.Load() < WindowBytes; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for a full window")
		}
	}
	lost := errors.New("the disk lost a write")
	verdict <- lost
	close(verdict)
	if err := <-ended; !errors.Is(err, lost) || flushes.Load() != 1 || received.Load() != WindowBytes {
		t.Errorf("got %v after %d flushes and %d bytes", err, flushes.Load(), received.Load())
	}
}
