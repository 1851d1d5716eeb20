package blocks

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math/bits"
	"slices"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// This much may be asked for and not yet answered. At a round trip of 30 ms, either allows some GB a second.
const (
	groupsAhead  = 8
	patchesAhead = 512
)

// Streams each lead to a Serve. With two, the source is read for sums while patches are on their way.
type Streams struct{ Sums, Patches io.ReadWriter }

// Changes is what a pass has found.
type Changes struct {
	// Differs means that some chunk did when it was first read, and Pages are how many did when they were sent.
	Differs bool
	Pages   int64
	// TargetPages had data, and LostPages of them differ.
	TargetPages, LostPages int64
	// SourceChunks and TargetChunks have data.
	SourceChunks, TargetChunks int64

	span span
	// digest is that of the target with the changes.
	digest digest
}

// asked is a patch that is on its way, with a bit for each of the target's pages that has data.
type asked struct {
	chunk    int64
	withData uint64
}

// fetch gives take the patches that make the target the source, in order.
func fetch(ctx context.Context, target *reader, streams Streams, take func(*patch) error) (Changes, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	pending, compared := make(chan asked, patchesAhead), make(chan Changes, 1)
	go func() {
		defer close(pending)
		changes, err := compare(ctx, target, streams, pending)
		if err != nil {
			cancel(err)
		}
		compared <- changes
	}()

	var patched Changes
	var p patch
	answers := bufio.NewReader(streams.Patches)
	// After a failure the answers are still read, or the source would stop reading the requests.
	for request := range pending {
		err := p.readFrom(answers, target.span)
		if err == nil && p.Chunk != request.chunk {
			err = malformed("a patch")
		}
		if err != nil {
			cancel(lost(err))
			return Changes{}, context.Cause(ctx)
		}
		patched.digest.add(p.Chunk, p.Sum)
		changed := p.Written | p.Zeroed
		patched.Pages += int64(bits.OnesCount64(changed))
		patched.LostPages += int64(bits.OnesCount64(changed & request.withData))
		if changed != 0 && ctx.Err() == nil {
			if err := take(&p); err != nil {
				cancel(err)
			}
		}
	}
	changes := <-compared
	changes.Pages, changes.LostPages = patched.Pages, patched.LostPages
	changes.digest.merge(patched.digest)
	return changes, context.Cause(ctx)
}

// compare asks for a patch for each chunk that differs. Its digest is that of the others.
func compare(ctx context.Context, target *reader, streams Streams, pending chan<- asked) (Changes, error) {
	changes := Changes{span: target.span}
	var request []byte
	err := eachSum(ctx, streams.Sums, target.span, func(number int64, theirs sum) error {
		chunk, err := target.read(number)
		if err != nil {
			return err
		}
		changes.count(chunk, theirs)
		if sumOf(chunk) == theirs {
			changes.digest.add(number, theirs)
			return nil
		}
		own := pageSums(chunk)
		select {
		case pending <- asked{number, own.withData()}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		changes.Differs = true
		request = own.appendTo(appendRequest(request[:0], askPatch, number))
		_, err = streams.Patches.Write(request)
		return lost(err)
	})
	return changes, err
}

// eachSum calls do with the sum of each of the source's chunks, in order.
func eachSum(ctx context.Context, stream io.ReadWriter, whole span, do func(chunk int64, s sum) error) error {
	answers := bufio.NewReader(stream)
	for group, next := int64(0), int64(0); group < whole.groups(); group++ {
		for ; next < min(group+groupsAhead, whole.groups()); next++ {
			if _, err := stream.Write(appendRequest(nil, askSums, next)); err != nil {
				return lost(err)
			}
		}
		theirs, err := readSums(answers)
		if err = cmp.Or(context.Cause(ctx), lost(err)); err != nil {
			return err
		}
		for i := range whole.groupSize(group) {
			if err := do(group*fanOut+int64(i), theirs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// StoodStill has the source read once more, by a new Serve. If it is what the
// target is with the changes, it was so at one moment between the two readings.
func (c Changes) StoodStill(ctx context.Context, stream io.ReadWriter) (bool, error) {
	var now digest
	err := eachSum(ctx, stream, c.span, func(chunk int64, s sum) error {
		now.add(chunk, s)
		return nil
	})
	return err == nil && now == c.digest, err
}

// count notes which side has data in a chunk.
func (c *Changes) count(target []byte, source sum) {
	if source != (sum{}) {
		c.SourceChunks++
	}
	if target != nil {
		c.TargetChunks++
	}
	for data := range slices.Chunk(target, pageBytes) {
		if !isZero(data) {
			c.TargetPages++
		}
	}
}

// lost gives a reason to a stream's error, so that it is not taken for the target's.
func lost(err error) error {
	if err == nil || failure.ReasonOf(err) != "" {
		return err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return failure.New(moverapi.ReasonTransferFailed, "the sender has stopped answering: %w", err)
}
