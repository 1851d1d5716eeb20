package fanout

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/protocol/filelist"
)

const (
	// blockEntries is how many entries are in memory, and are asked for, at a time.
	blockEntries = 1024
	// maxPlanBytes and maxCopyBytes keep a peer's list from overflowing a disk or a sum.
	maxPlanBytes = 8 << 30
	maxCopyBytes = 1 << 60
)

// A plan is a list of files on disk. It does not change.
type plan struct {
	file *os.File
	// id leaves the sums out, so it is the same before and after they are known.
	// Peers with the same id name files by their index.
	id string
	// digest is the list's filelist.Digest if it has all its sums, and else empty.
	digest string
	// blocks has the offset of each.
	blocks                []int64
	entries, files, bytes int64
}

// loadPlan takes over a file, and closes it if it fails.
func loadPlan(file *os.File) (p *plan, err error) {
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	p = &plan{file: file}
	id, whole := sha256.New(), true
	withoutSums := filelist.NewWriter(id)
	for at, err := range p.all() {
		if err != nil {
			return nil, err
		}
		if at.index%blockEntries == 0 {
			p.blocks = append(p.blocks, at.offset)
		}
		if at.Size > maxCopyBytes-p.bytes {
			return nil, fmt.Errorf("%w: its files are too large", filelist.ErrInvalid)
		}
		if p.entries++; at.IsFile() {
			p.files, p.bytes, whole = p.files+1, p.bytes+at.Size, whole && at.Sum != filelist.Sum{}
		}
		at.Sum = filelist.Sum{}
		if err := withoutSums.Write(at.Entry); err != nil {
			return nil, err
		}
	}
	if err = withoutSums.Close(); err == nil && whole {
		p.digest, err = filelist.Digest(p.content())
	}
	p.id = fmt.Sprintf("%x", id.Sum(nil))
	return p, err
}

// writePlan creates a file in dir with what write gives it, and loads that.
func writePlan(dir *os.Root, name string, write func(io.Writer) error) (*plan, error) {
	file, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return nil, err
	}
	if err := write(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return loadPlan(file)
}

// encode turns a source of entries into writePlan's argument.
func encode(list func(add func(filelist.Entry) error) error) func(io.Writer) error {
	return func(out io.Writer) error {
		w := filelist.NewWriter(out)
		if err := list(w.Write); err != nil {
			return err
		}
		return w.Close()
	}
}

func (p *plan) content() io.Reader { return io.NewSectionReader(p.file, 0, maxPlanBytes) }

// close may be called while others read, who then fail.
func (p *plan) close() { _ = p.file.Close() }

// located is an entry, and where it is in its plan.
type located struct {
	filelist.Entry
	index, offset int64
}

func (p *plan) all() iter.Seq2[located, error] {
	return entriesOf(filelist.NewReader(p.content()), 0)
}

// entriesOf ends after an error.
func entriesOf(r *filelist.Reader, index int64) iter.Seq2[located, error] {
	return func(yield func(located, error) bool) {
		for ; ; index++ {
			offset := r.Offset()
			e, err := r.Next()
			if errors.Is(err, io.EOF) || !yield(located{e, index, offset}, err) || err != nil {
				return
			}
		}
	}
}

// block returns the entries of the block that has an index.
func (p *plan) block(index int64) ([]located, error) {
	if index < 0 || index >= p.entries {
		return nil, fmt.Errorf("the list has no entry %d", index)
	}
	n := index / blockEntries
	var block []located
	for at, err := range entriesOf(filelist.NewReaderAt(p.file, p.blocks[n]), n*blockEntries) {
		if err != nil {
			return nil, err
		}
		if block = append(block, at); len(block) == blockEntries {
			break
		}
	}
	if int64(len(block)) <= index%blockEntries {
		return nil, fmt.Errorf("%w: it has become shorter", filelist.ErrInvalid)
	}
	return block, nil
}

// knownSum is what a file's sum must be, if its plan or its store says so.
func knownSum(e filelist.Entry) (sum filelist.Sum, known bool) {
	if e.Sum != sum {
		return e.Sum, true
	}
	text, isSum := strings.CutPrefix(e.Key, "sha256:")
	if !isSum || len(text) != hex.EncodedLen(len(sum)) {
		return sum, false
	}
	_, err := hex.Decode(sum[:], []byte(text))
	return sum, err == nil
}
