package pipeline

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

// The first response is sound, and any later request may meet any fault, for a while or for good.
func TestNoFaultOfALaterRequestFailsADownload(t *testing.T) {
	const size, step = MaxPieceBytes + 1<<20, 64 << 10
	object := origin.Generated(1, size)
	want, _ := io.ReadAll(object.Reader())
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			server, err := origin.Start(origin.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			dice := rand.New(rand.NewPCG(seed, 0))
			// Without a throttle the first response could end before any other begins.
			server.Inject(origin.Fault{BytesPerSecond: 32 << 20, Times: 1})
			for range 6 {
				faults := []origin.Fault{{Status: 403}, {Status: 404}, {Status: 503}, {IgnoreRange: true}, {Drop: true}, {Drop: true, After: 1 + dice.Int64N(step)}}
				fault := faults[dice.IntN(len(faults))]
				fault.Skip, fault.Times = 1+dice.IntN(60), dice.IntN(12)
				server.Inject(fault)
			}
			src, err := source.Open(t.Context(), moverapi.ImportSpec{URL: server.Put("file", object), IdleTimeout: time.Hour}, &source.Redactor{}, func(error) {})
			if err != nil {
				t.Fatal(err)
			}
			defer src.Close()
			first, err := src.Whole(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var got []byte
			var received atomic.Int64
			p := &Pipeline{Source: src, First: first, Connections: 2 + dice.IntN(10), Received: &received, Checkpoint: func() func() error {
				return func() error { return nil }
			}}
			take := func(data []byte) error { got = append(got, data...); return nil }
			err = p.Run(t.Context(), size, func(yield func(*Piece, error) bool) {
				for at := int64(0); at < size && yield(&Piece{Object: first.Object, Offset: at, Length: step, Stream: take}, nil); {
					at += step
				}
			})
			if err != nil || !bytes.Equal(got, want) || received.Load() != size {
				t.Errorf("got %v with %d bytes, and counted %d", err, len(got), received.Load())
			}
		})
	}
}

// With so many, some helper is woken while the end has yet to reach its request.
func TestIdleHelpersEndWithTheDownload(t *testing.T) {
	for range 20 {
		f := newFetcher(&Pipeline{Source: &source.Source{}, Connections: 5000})
		ended := make(chan error)
		go func() { ended <- f.run(t.Context(), 0) }()
		time.AfterFunc(20*time.Millisecond, func() { f.update(func() { f.closed = true }) })
		select {
		case err := <-ended:
			if err != nil {
				t.Fatal(err)
			}
		case <-time.After(time.Minute):
			t.Fatal("a helper still waits for a piece")
		}
	}
}
