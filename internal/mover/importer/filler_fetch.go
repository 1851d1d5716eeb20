package importer

import (
	"cmp"
	"context"
	"fmt"
	"hash"
	"io"
	"strings"
	"sync/atomic"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Fetch gives a Receiver some files of a Sink's plan, the first from an offset.
// Over all calls, the files must be in the plan's order.
type Fetch func(ctx context.Context, files []filelist.Entry, offset int64, to Receiver) error

// A Receiver takes files one after the other, each from front to back.
type Receiver interface {
	// Reread copies out what it already has of the present file.
	Reread(io.Writer) error
	Write([]byte) error
	// End keeps the present file if verify accepts its sum, and deletes it if not.
	End(verify func(filelist.Sum) error) error
}

func (r *relay) fetch(ctx context.Context, files []filelist.Entry, offset int64, to Receiver) error {
	im := r.im
	if r.ring == nil {
		// Its pages take memory only once they are used.
		r.ring = make([]byte, pipeline.BufferBytes)
	}
	p := &pipeline.Pipeline{
		Source: im.source, Connections: cmp.Or(im.spec.Connections, prefixConnections), Ring: r.ring, Received: new(atomic.Int64),
		// The receiver saves its own position.
		Checkpoint: func() func() error { return func() error { return nil } },
	}
	total := -offset
	for _, f := range files {
		total += f.Size
	}
	step := pipeline.PieceSize(pipeline.BufferBytes, p.Connections)
	if im.probed != nil {
		p.First, p.Connections, im.probed = im.probed.Stream, cmp.Or(im.spec.Connections, objectConnections), nil
		step = pipeline.PieceSize(total, p.Connections)
	}
	r.resumed = r.resumed || offset > 0
	return p.Run(ctx, total, func(yield func(*pipeline.Piece, error) bool) {
		for _, f := range files {
			a, err := r.arrivalOf(ctx, f.Path, offset, to)
			if err != nil {
				yield(nil, err)
				return
			}
			for last := false; !last; offset += step {
				next := &pipeline.Piece{Object: a.object, Offset: offset, Length: min(step, f.Size-offset), Stream: a.write}
				if last = offset+step >= f.Size; last {
					next.Then = a.end
				}
				if !yield(next, nil) {
					return
				}
			}
			offset = 0
		}
	})
}

// arrival passes one object on, and compares it with the checksum or with what its store publishes.
type arrival struct {
	*relay
	object source.Object
	to     Receiver

	begun bool
	// want is ALGORITHM:HEX, or empty. hash is nil if the receiver's own sum will do.
	want       string
	isChecksum bool
	hash       hash.Hash
}

func (r *relay) arrivalOf(ctx context.Context, name string, offset int64, to Receiver) (*arrival, error) {
	e, err := r.listing.seek(name)
	if err != nil || e == nil {
		return nil, cmp.Or(err, errBadPlan)
	}
	s := r.im.source
	object := source.Object{Key: s.Key(), Size: e.Size, Version: e.Version, Digest: e.Digest}
	if s.IsTree() {
		if object.Key += e.Path; offset > 0 && e.Digest == "" {
			// S3 tells a digest only with the object's start. The download reports any fault.
			_ = s.TryRange(ctx, object, make([]byte, 1), 0, func(int) {})
		}
	}
	return &arrival{relay: r, object: object, to: to}, nil
}

// begin waits for the first bytes, as the digest may come with them.
func (a *arrival) begin() error {
	if a.begun {
		return nil
	}
	a.begun, a.want = true, cmp.Or(a.im.source.TakeDigest(a.object.Key), a.object.Digest)
	if sum, err := moverapi.ParseChecksum(a.im.spec.Checksum); err == nil && !a.im.source.IsTree() {
		a.want, a.isChecksum = sum.String(), true
	}
	algorithm, _, _ := strings.Cut(a.want, ":")
	switch {
	case algorithms[algorithm] == nil:
		a.want = ""
	case algorithm != contentAlgorithm:
		a.hash = newDigester("", source.Object{Size: a.object.Size, Digest: a.want}).hashes[algorithm]
		return a.to.Reread(a.hash)
	}
	return nil
}

func (a *arrival) write(data []byte) error {
	if err := a.begin(); err != nil {
		return err
	}
	if a.hash != nil {
		a.hash.Write(data)
	}
	return a.to.Write(data)
}

func (a *arrival) end() error {
	if err := a.begin(); err != nil {
		return err
	}
	return a.to.End(func(sum filelist.Sum) error {
		algorithm, _, _ := strings.Cut(a.want, ":")
		got := fmt.Sprintf("%s:%x", contentAlgorithm, sum)
		if a.hash != nil {
			got = formatDigest(algorithm, a.hash)
		}
		switch {
		case a.want == "" || strings.EqualFold(got, a.want):
			return nil
		case a.isChecksum:
			a.wrong = got
			return failure.New(moverapi.ReasonChecksumMismatch, "checksum mismatch: %s is %s, want %s", a.im.source, got, a.want)
		}
		return damagedError(strings.TrimSuffix(a.im.source.String(), a.im.source.Key())+a.object.Key, got, a.want)
	})
}
