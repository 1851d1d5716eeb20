package fanout

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

const (
	// minParallelBytes is the least that is worth hashing in a goroutine.
	minParallelBytes = 64 << 10
	// cachedBytes is how far behind the position a file stays in the page cache, for the next peer.
	cachedBytes = 256 << 20
)

// errWrongSum means that a file is not what its plan says.
var errWrongSum = errors.New("its SHA-256 is not the one in the list of files")

// openFile opens the present file at its full length, and hashes what an earlier run wrote of it.
func (b *batch) openFile() (err error) {
	if b.file != nil {
		return nil
	}
	e, offset := b.rest[0], b.position().offset
	mode := fileMode
	if e.Kind == filelist.Executable {
		mode = executableMode
	}
	if offset > 0 {
		// What lies past the position was never known to be flushed.
		if b.file, err = b.root.OpenFile(e.Path, os.O_RDWR, 0); err == nil {
			err = b.file.Truncate(offset)
		}
	} else {
		err = b.create(e.Path, func() (err error) {
			b.file, err = b.root.OpenFile(e.Path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
			return err
		})
	}
	if err == nil {
		b.writer, err = sparse.NewWriter(b.file)
	}
	if b.hash = sha256.New(); err == nil {
		err = errors.Join(b.writer.Finish(e.Size), copyOut(b.ctx, b.hash, b.file, offset))
	}
	if err != nil {
		return errors.Join(err, b.closeFile())
	}
	return nil
}

func (b *batch) closeFile() error {
	if b.file == nil {
		return nil
	}
	defer func() { b.file = nil }()
	return b.file.Close()
}

// Reread copies out what is here of the present file.
func (b *batch) Reread(w io.Writer) error {
	if err := b.openFile(); err != nil {
		return err
	}
	return copyOut(b.ctx, w, b.file, b.position().offset)
}

// Write appends to the present file, which the data must fit. Peers can read it at once.
func (b *batch) Write(data []byte) error {
	if err := b.openFile(); err != nil {
		return err
	}
	var hashing sync.WaitGroup
	if len(data) < minParallelBytes {
		b.hash.Write(data)
	} else {
		hashing.Go(func() { b.hash.Write(data) })
	}
	from := b.position().offset
	_, err := b.writer.WriteAt(data, from)
	if hashing.Wait(); err != nil {
		return errors.Join(err, b.closeFile())
	}
	to := from + int64(len(data))
	b.counts.received.Add(to - from)
	b.move(func(p *position) { p.offset = to })
	if to/cachedBytes > from/cachedBytes && to >= 2*cachedBytes {
		flush.DropCache(b.file, to-cachedBytes)
	}
	return nil
}

// End keeps the present file if verify and the plan accept its sum, and deletes it if not.
func (b *batch) End(verify func(filelist.Sum) error) error {
	if err := b.openFile(); err != nil {
		return err
	}
	e, sum := b.rest[0], filelist.Sum(b.hash.Sum(nil))
	err := verify(sum)
	if want, known := knownSum(e.Entry); err == nil && (known && sum != want || b.position().offset != e.Size) {
		err = fmt.Errorf("%.200q: %w", e.Path, errWrongSum)
	}
	if err != nil {
		if discardErr := b.discard(); discardErr != nil {
			return discardErr
		}
		return err
	}
	if err = b.closeFile(); err == nil && e.ModTime != 0 {
		err = b.root.Chtimes(e.Path, time.Time{}, time.Unix(e.ModTime, 0))
	}
	if err == nil {
		err = b.pass(sum)
	}
	if err != nil {
		return err
	}
	b.counts.received.Add(entryWeight)
	return b.advance()
}

// discard starts the present file again, and so do the peers that are reading it.
func (b *batch) discard() error {
	if err := errors.Join(b.closeFile(), b.withdraw()); err != nil {
		return err
	}
	return b.remove(b.rest[0].Path)
}
