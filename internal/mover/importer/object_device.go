package importer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// signatureBytes, at either end of a device, covers the places where partition
// tables, filesystems and RAID put their signatures.
const signatureBytes = 1 << 20

// device is a block device. Its journal is in its own last bytes, because
// nothing else outlives the pod. It is written in place, so Overwrite destroys
// its data before the checksum is known. An image that reaches into the journal
// leaves no marker, and a later run with new scratch space finds other data there.
type device struct {
	file    *os.File
	size    int64
	key     string
	journal *journal.Journal
	// tail is the part of an image that belongs where the journal is. It is written last.
	tail []byte
	// claimed means that this run may write, and has not begun to finish.
	claimed bool
}

func openDevice(name, owner string) (*device, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.Mode().Type() != fs.ModeDevice {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "%s is not a block device", name)
	}
	// Linux refuses O_EXCL if the device is mounted or in use, through whichever node.
	file, err := os.OpenFile(name, os.O_RDWR|os.O_EXCL, 0)
	if errors.Is(err, unix.EBUSY) {
		return nil, failure.New(moverapi.ReasonTargetBusy, "%s is mounted, or another program is writing to it", name)
	} else if err != nil {
		return nil, err
	}
	d := &device{file: file, key: moverapi.OwnerKey(owner)}
	if err := d.load(); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *device) journalAt() int64 { return d.size - journal.Size }

func (d *device) load() error {
	var err error
	if d.size, err = d.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if d.size < signatureBytes {
		return failure.New(moverapi.ReasonTooLarge, "%s has %d bytes, and a device must have at least %d", d.file.Name(), d.size, signatureBytes)
	}
	if d.journal, err = journal.Read(d.file, d.journalAt()); err != nil {
		return err
	}
	r := &d.journal.Record
	ours := r.Owner == d.key
	if ours && r.Head != "" {
		// Someone may have formatted an abandoned device, and left its end alone.
		written := d.size
		if r.Object != nil {
			written = r.Object.At.Offset
		}
		head, err := d.head(written)
		if err != nil {
			return err
		}
		ours = head == r.Head
	}
	if !ours {
		*r = journal.Record{Sequence: r.Sequence}
	}
	return nil
}

// head is a digest of the device's start, as far as it is written.
func (d *device) head(written int64) (string, error) {
	h := sha256.New()
	_, err := io.Copy(h, io.NewSectionReader(d.file, 0, min(written, signatureBytes, d.journalAt())))
	return formatDigest(contentAlgorithm, h), err
}

// claim marks a blank device as this owner's, before anything else is written to it.
func (d *device) claim(overwrite bool) error {
	r := d.journal.Record
	ours := r.Owner == d.key && r.Finished == nil
	if d.claimed = ours && r.Object != nil; d.claimed {
		return nil
	}
	if !ours && !overwrite {
		data := make([]byte, signatureBytes)
		for _, offset := range []int64{0, d.size - signatureBytes} {
			if _, err := d.file.ReadAt(data, offset); err != nil {
				return err
			}
			if bytes.Count(data, []byte{0}) != len(data) {
				return failure.New(moverapi.ReasonTargetNotEmpty, "%s contains data that is not this import's partial copy: set overwrite to replace it", d.file.Name())
			}
		}
	}
	d.claimed = true
	return d.restart()
}

// restart keeps the claim and the revision, and forgets the progress.
func (d *device) restart() error {
	d.tail = nil
	return d.journal.Commit(func(r *journal.Record) { *r = journal.Record{Owner: d.key, Pin: r.Pin} })
}

// spare returns a writer that keeps back what would overwrite the journal.
func (d *device) spare(out io.WriterAt) io.WriterAt {
	d.tail = nil
	return sparingWriter{d, out}
}

type sparingWriter struct {
	device *device
	out    io.WriterAt
}

func (w sparingWriter) WriteAt(data []byte, offset int64) (int, error) {
	n := min(max(w.device.journalAt()-offset, 0), int64(len(data)))
	w.device.tail = append(w.device.tail, data[n:]...)
	if _, err := w.out.WriteAt(data[:n], offset); err != nil {
		return 0, err
	}
	return len(data), nil
}

// finish flushes the image, and leaves the marker if the image has left room for it.
func (d *device) finish(marker moverapi.Marker) error {
	d.claimed = false
	if err := flush.Data(d.file); err != nil {
		return err
	}
	if marker.Bytes <= d.journalAt() {
		return d.journal.Commit(func(r *journal.Record) { *r = journal.Record{Owner: d.key, Finished: &marker} })
	}
	// No remnant of the journal may claim the finished image as a partial copy.
	rest := append(d.tail, make([]byte, d.size-marker.Bytes)...)
	if _, err := d.file.WriteAt(rest, d.size-int64(len(rest))); err != nil {
		return err
	}
	return flush.Data(d.file)
}

// close notes how a failed run leaves the device's start, so that the claim
// lapses once anyone else has written there. A kill during unpacking, or before
// the first saved position, leaves a claim that does not lapse.
func (d *device) close() {
	if d.claimed && d.journal.Record.Object == nil {
		if head, err := d.head(d.size); err == nil {
			_ = d.journal.Commit(func(r *journal.Record) { r.Head = head })
		}
	}
	_ = d.file.Close()
}
