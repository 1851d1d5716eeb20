package importer

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// stateVersion is the format of everything in a work directory.
	stateVersion = 1

	// A slot is the magic, a length, a CRC-32 and that many bytes of JSON.
	slotMagic    = "KUBESTOW"
	slotHeader   = len(slotMagic) + 8
	slotBytes    = 16 << 10
	journalBytes = 2 * slotBytes
)

// record is all that one run hands to the next.
type record struct {
	Version  int    `json:"version"`
	Sequence uint64 `json:"sequence"`
	// Owner is a moverapi.OwnerKey.
	Owner  string `json:"owner"`
	Target string `json:"target,omitempty"`

	Object *objectRecord `json:"object,omitempty"`
	Prefix *prefixRecord `json:"prefix,omitempty"`
	// Publish is set once the output is verified and flushed.
	Publish  *publishRecord  `json:"publish,omitempty"`
	Mismatch *mismatchRecord `json:"mismatch,omitempty"`

	// Head and Finished are used only on a block device.
	Head     string           `json:"head,omitempty"`
	Finished *moverapi.Marker `json:"finished,omitempty"`
}

// position is how much of an object is flushed, and its hashes' state there.
type position struct {
	Offset int64             `json:"offset,omitempty"`
	Hashes map[string][]byte `json:"hashes,omitempty"`
}

type objectRecord struct {
	// Source is a fingerprint of the object's address, version and size.
	Source   string   `json:"source"`
	At       position `json:"at"`
	Complete bool     `json:"complete,omitempty"`
}

type prefixRecord struct {
	Source string `json:"source"`
	// Plan numbers the plan file and its file of sums.
	Plan int `json:"plan"`
	// Done is how many of the plan's entries are flushed. At is within the next.
	Done int64    `json:"done"`
	At   position `json:"at"`
}

type publishRecord struct {
	// From is relative to the work directory, To to the volume.
	From   string          `json:"from"`
	To     string          `json:"to"`
	Marker moverapi.Marker `json:"marker"`
	// Filling is a directory of the volume that was empty, while entries move into it. Its name need not be UTF-8.
	Filling []byte `json:"filling,omitempty"`
}

type mismatchRecord struct {
	Wanted   string    `json:"wanted"`
	Observed string    `json:"observed"`
	Version  string    `json:"version"`
	Times    int       `json:"times"`
	At       time.Time `json:"at"`
}

// journal keeps a record in two slots, written in turn, so that a torn write
// leaves the one before. Unlike a rename this needs no new block on a full
// disk, and works on a raw device.
type journal struct {
	file *os.File
	base int64
	// record is the last one read or saved, or the zero value.
	record record
}

func readJournal(file *os.File, base int64) (*journal, error) {
	data := make([]byte, journalBytes)
	if _, err := file.ReadAt(data, base); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	j := &journal{file: file, base: base}
	for _, slot := range [][]byte{data[:slotBytes], data[slotBytes:]} {
		length := int64(binary.BigEndian.Uint32(slot[len(slotMagic):]))
		if string(slot[:len(slotMagic)]) != slotMagic || length > int64(slotBytes-slotHeader) {
			continue
		}
		text := slot[slotHeader:][:length]
		if crc32.ChecksumIEEE(text) != binary.BigEndian.Uint32(slot[len(slotMagic)+4:]) {
			continue
		}
		var r record
		if err := json.Unmarshal(text, &r); err != nil || r.Version != stateVersion {
			return nil, failure.New(moverapi.ReasonTargetNotEmpty,
				"%s holds state of version %d, and this mover reads version %d: use the mover that wrote it, or delete it", file.Name(), r.Version, stateVersion)
		}
		if r.Sequence > j.record.Sequence {
			j.record = r
		}
	}
	return j, nil
}

// advance writes the record without waiting for the disk. That is safe for a
// change which only claims more of what is flushed already.
func (j *journal) advance(change func(*record)) error {
	r := j.record
	change(&r)
	r.Version, r.Sequence = stateVersion, j.record.Sequence+1
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if len(text) > slotBytes-slotHeader {
		return fmt.Errorf("the state takes %d bytes, more than its slot", len(text))
	}
	slot := make([]byte, slotBytes)
	copy(slot, slotMagic)
	binary.BigEndian.PutUint32(slot[len(slotMagic):], uint32(len(text)))
	binary.BigEndian.PutUint32(slot[len(slotMagic)+4:], crc32.ChecksumIEEE(text))
	copy(slot[slotHeader:], text)
	offset := j.base + int64(r.Sequence%2)*slotBytes
	if _, err := j.file.WriteAt(slot, offset); err != nil {
		return err
	}
	startWriteback(j.file, offset, slotBytes)
	j.record = r
	return nil
}

// commit writes the record for good. It fills both slots, so that no later torn
// write can bring back a claim that this change withdrew.
func (j *journal) commit(change func(*record)) error {
	for _, step := range []func(*record){change, func(*record) {}} {
		if err := j.advance(step); err != nil {
			return err
		}
		if err := flushData(j.file); err != nil {
			return err
		}
	}
	return nil
}
