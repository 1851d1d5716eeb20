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
	whole := target.span
	changes, answers := Changes{span: whole}, bufio.NewReader(streams.Sums)
	var request []byte
	for group, next := int64(0), int64(0); group < whole.groups(); group++ {
		for ; next < min(group+groupsAhead, whole.groups()); next++ {
			if _, err := streams.Sums.Write(appendRequest(request[:0], askSums, next)); err != nil {
				return changes, lost(err)
			}
		}
		theirs, err := readSums(answers)
		if err = cmp.Or(context.Cause(ctx), lost(err)); err != nil {
			return changes, err
		}
		for i := range whole.groupSize(group) {
			number := group*fanOut + int64(i)
			chunk, err := target.read(number)
			if err != nil {
				return changes, err
			}
			changes.count(chunk, theirs[i])
			if sumOf(chunk) == theirs[i] {
				changes.digest.add(number, theirs[i])
				continue
			}
			own := pageSums(chunk)
			select {
			case pending <- asked{number, own.withData()}:
			case <-ctx.Done():
				return changes, context.Cause(ctx)
			}
			changes.Differs = true
			request = own.appendTo(appendRequest(request[:0], askPatch, number))
			if _, err := streams.Patches.Write(request); err != nil {
				return changes, lost(err)
			}
		}
	}
	return changes, nil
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
