package copies

import (
	"context"
	"crypto/sha256"
	"encoding"
	"errors"
	"os"
	"time"

	"kubestow.io/kubestow/internal/host/filetree"
)

const (
	// checksFile, in a copy's directory, has its checks. If it is lost, the copy is merely due.
	checksFile = "checks.json"
	// saveInterval is the most reading that a crash repeats.
	saveInterval = 5 * time.Second
)

// checks is how far the checks of a copy have got.
type checks struct {
	// Finished is when the last reading of all its files ended.
	Finished time.Time `json:"finished,omitzero"`
	// Written is the latest filetree.WrittenAt of the files that were found right.
	Written int64 `json:"written,omitempty"`
	// At is where the reading that is under way goes on.
	At position `json:"at,omitzero"`
}

// position follows so many whole files, and Offset bytes of the next that have left a hash in this state.
type position struct {
	Files  int64  `json:"files"`
	Offset int64  `json:"offset,omitempty"`
	Hash   []byte `json:"hash,omitempty"`
}

func readChecks(dir *os.Root) checks {
	var c checks
	if readJSON(dir, checksFile, &c) != nil || c.At.Files < 0 || c.At.Offset < 0 {
		return checks{}
	}
	return c
}

func (s *store) updateChecks(c copyDir, seen record, change func(*checks)) error {
	return s.ifCurrent(c, seen, func() error {
		state := readChecks(c.Root)
		change(&state)
		return writeJSON(c.Root, checksFile, state)
	})
}

// noteChecked starts the checks of a copy whose files, in content, have all just been read.
func noteChecked(ctx context.Context, dir *os.Root, content string) error {
	return inDir(dir, content, func(tree *os.Root) error {
		t, err := count(ctx, tree, 0)
		if err != nil {
			return err
		}
		return writeJSON(dir, checksFile, checks{Finished: time.Now(), Written: t.written})
	})
}

// A pass reads files one after the other. The zero value does so at full speed, and cannot be resumed.
type pass struct {
	// wait is told of the bytes that were read, and returns when more may be.
	wait func(ctx context.Context, bytes int) error
	// from is where an earlier process got to, and save records how far this one has.
	from position
	save func(position) error

	files int64
	saved time.Time
}

// skip passes over the next file if an earlier process has read it.
func (p *pass) skip() bool {
	if p.files >= p.from.Files {
		return false
	}
	p.files++
	return true
}

// read reads the next file.
func (p *pass) read(ctx context.Context, disk *filetree.Entry) (reading, error) {
	f, err := openEntry(disk)
	if err != nil {
		return reading{}, err
	}
	h, at := sha256.New(), position{Files: p.files}
	if p.files == p.from.Files && h.(encoding.BinaryUnmarshaler).UnmarshalBinary(p.from.Hash) == nil {
		at.Offset = p.from.Offset
	} else {
		h.Reset()
	}
	if p.files++; p.saved.IsZero() {
		p.saved = time.Now()
	}
	return readFrom(ctx, f, at.Offset, h, func(n int) (err error) {
		if at.Offset += int64(n); p.wait != nil {
			err = p.wait(ctx, n)
		}
		if p.save == nil || err == nil && time.Since(p.saved) < saveInterval {
			return err
		}
		// The standard hashes never fail to.
		at.Hash, _ = h.(encoding.BinaryMarshaler).MarshalBinary()
		p.saved = time.Now()
		return errors.Join(err, p.save(at))
	})
}
