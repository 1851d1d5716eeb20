package blocks

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var errBadJournal = failure.New(moverapi.ReasonBadState, "the journal is missing or damaged")

// journalWriter writes patches to a file, one after the other. It makes the file only if there is one.
type journalWriter struct {
	path   string
	file   *os.File
	buffer []byte
}

func (j *journalWriter) add(p *patch) (err error) {
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return j.explain(err)
		}
	}
	j.buffer = p.appendTo(j.buffer[:0])
	_, err = j.file.Write(j.buffer)
	return j.explain(err)
}

// close makes the journal durable.
func (j *journalWriter) close() error {
	if j.file == nil {
		return nil
	}
	return j.explain(errors.Join(j.file.Sync(), j.file.Close()))
}

func (*journalWriter) explain(err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return failure.New(moverapi.ReasonNoSpace, "the changes of this pass do not fit in the journal, so the target was left as it is: %w; "+
			"enlarge the volume of --state-dir (in a Sync: the claim that ends in -sync-state)", err)
	}
	return err
}

// replay applies a journal to a device. Doing so again changes nothing.
func replay(path string, device *os.File, s span) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errBadJournal
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	apply, err := newApplier(device, s)
	if err != nil {
		return err
	}
	var p patch
	for patches := bufio.NewReaderSize(file, chunkBytes); ; {
		switch err := p.readFrom(patches, s); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF), failure.ReasonOf(err) != "":
			return errBadJournal
		case err != nil:
			return err
		}
		if err := apply(&p); err != nil {
			return err
		}
	}
}

// newApplier returns what writes a patch to a device. Zeros take no room where the device allows that.
func newApplier(device *os.File, s span) (func(*patch) error, error) {
	writer, err := sparse.NewWriter(device)
	if err != nil {
		return nil, err
	}
	return func(p *patch) error {
		start, size, pages := p.Chunk*chunkBytes, s.chunkSize(p.Chunk), p.pages
		for offset, length := range runs(p.Written, size) {
			if _, err := device.WriteAt(pages[:length], start+int64(offset)); err != nil {
				return err
			}
			pages = pages[length:]
		}
		for offset, length := range runs(p.Zeroed, size) {
			if err := writer.Zero(start+int64(offset), int64(length)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
