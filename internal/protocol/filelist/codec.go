package filelist

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// Writer writes a list, and refuses an entry that a Reader would refuse.
type Writer struct {
	out   *bufio.Writer
	order order
}

// NewWriter starts a list, which is whole after Close.
func NewWriter(w io.Writer) *Writer {
	out := bufio.NewWriter(w)
	// A buffered writer keeps its error for the flush.
	_, _ = out.WriteString(header)
	return &Writer{out: out}
}

// Write adds the next entry.
func (w *Writer) Write(e Entry) error {
	if err := w.order.check(e); err != nil {
		return err
	}
	record := append(w.out.AvailableBuffer(), byte(e.Kind))
	for _, text := range []string{e.Path, e.Target, e.Key} {
		record = append(binary.AppendVarint(record, int64(len(text))), text...)
	}
	record = binary.AppendVarint(binary.AppendVarint(record, e.Size), e.ModTime)
	_, err := w.out.Write(append(record, e.Sum[:]...))
	return err
}

// Close ends the list. It does not close or sync what is below.
func (w *Writer) Close() error { return errors.Join(w.out.WriteByte(0), w.out.Flush()) }

// Reader reads a list, which may be a tenant's.
type Reader struct {
	in     *bufio.Reader
	offset int64
	order  order
	// err is the first failure, after which nothing more is read.
	err error
}

// NewReader starts at the beginning of a list.
func NewReader(r io.Reader) *Reader {
	reader := &Reader{in: bufio.NewReader(r)}
	if start := reader.bytes(len(header)); reader.err == nil && string(start) != header {
		reader.err = fmt.Errorf("%w: it starts with %q, and this release reads %q", ErrInvalid, start, header)
	}
	return reader
}

// NewReaderAt starts at what was an Offset of the same list.
func NewReaderAt(r io.ReaderAt, offset int64) *Reader {
	return &Reader{in: bufio.NewReader(io.NewSectionReader(r, offset, 1<<62)), offset: offset}
}

// Offset is where the next entry starts.
func (r *Reader) Offset() int64 { return r.offset }

// Next returns io.EOF after the last entry, and never for a list that was cut short.
func (r *Reader) Next() (Entry, error) {
	kind := r.bytes(1)
	if r.err == nil && kind[0] == 0 {
		r.err = io.EOF
	}
	if r.err != nil {
		return Entry{}, r.err
	}
	e := Entry{Kind: Kind(kind[0])}
	e.Path, e.Target, e.Key, e.Size, e.ModTime = r.text(), r.text(), r.text(), r.number(), r.number()
	copy(e.Sum[:], r.bytes(len(e.Sum)))
	if r.err == nil {
		r.err = r.order.check(e)
	}
	return e, r.err
}

// All yields the remaining entries. It ends after an error.
func (r *Reader) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for {
			e, err := r.Next()
			if errors.Is(err, io.EOF) || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// fail keeps the disk's own errors apart from those of the format.
func (r *Reader) fail(err error) {
	if _, isSystem := errors.AsType[*fs.PathError](err); !isSystem {
		err = fmt.Errorf("%w: at byte %d: %s", ErrInvalid, r.offset, err.Error())
	}
	r.err = err
}

func (r *Reader) bytes(n int) []byte {
	if r.err != nil {
		return nil
	}
	data := make([]byte, n)
	if _, err := io.ReadFull(r.in, data); err != nil {
		r.fail(err)
	}
	r.offset += int64(n)
	return data
}

func (r *Reader) number() int64 {
	if r.err != nil {
		return 0
	}
	// A sum follows every number, so a whole list has this many bytes left.
	data, err := r.in.Peek(binary.MaxVarintLen64)
	value, n := binary.Varint(data)
	if err == nil && n <= 0 {
		err = errors.New("a number is too large")
	}
	if err != nil {
		r.fail(err)
		return 0
	}
	_, _ = r.in.Discard(n)
	r.offset += int64(n)
	return value
}

func (r *Reader) text() string {
	n := r.number()
	if n < 0 || n > maxText {
		r.fail(errors.New("a text is too long"))
	}
	return string(r.bytes(int(n)))
}
