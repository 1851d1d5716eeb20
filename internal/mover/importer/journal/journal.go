// Package journal keeps what one run of an import hands to the next.
//
// A record never claims more than is on the disk: data is flushed before its
// position is saved, and a claim is withdrawn before its data is deleted.
//
// The record is in two slots that are written in turn, so that a torn write
// leaves the one before. Unlike a rename this needs no new block on a full
// disk, and works on a raw device.
package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// stateVersion is the format of everything in a work directory.
	stateVersion = 1

	// A slot is the magic, a length, a CRC-32 and that many bytes of JSON.
	slotMagic  = "KUBESTOW"
	slotHeader = len(slotMagic) + 8
	slotBytes  = 16 << 10

	// Size is the room that a journal takes.
	Size = 2 * slotBytes
)

// Journal is a record in a file or on a device.
type Journal struct {
	file *os.File
	base int64
	// Record is the last one read or saved, or the zero value.
	Record Record
}

// Read returns the journal at an offset of a file, which the caller closes.
// State of an unknown version is an error.
func Read(file *os.File, base int64) (*Journal, error) {
	data := make([]byte, Size)
	if _, err := file.ReadAt(data, base); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	j := &Journal{file: file, base: base}
	for _, slot := range [][]byte{data[:slotBytes], data[slotBytes:]} {
		length := int64(binary.BigEndian.Uint32(slot[len(slotMagic):]))
		if string(slot[:len(slotMagic)]) != slotMagic || length > int64(slotBytes-slotHeader) {
			continue
		}
		text := slot[slotHeader:][:length]
		if crc32.ChecksumIEEE(text) != binary.BigEndian.Uint32(slot[len(slotMagic)+4:]) {
			continue
		}
		var r Record
		if err := json.Unmarshal(text, &r); err != nil || r.Version != stateVersion {
			return nil, failure.New(moverapi.ReasonTargetNotEmpty,
				"%s contains state of version %d, and this mover reads version %d: use the mover that wrote it, or delete it", file.Name(), r.Version, stateVersion)
		}
		if r.Sequence > j.Record.Sequence {
			j.Record = r
		}
	}
	return j, nil
}

// Advance writes the record without waiting for the disk. That is safe for a
// change which only claims more of what is flushed already.
func (j *Journal) Advance(change func(*Record)) error {
	r := j.Record
	change(&r)
	r.Version, r.Sequence = stateVersion, j.Record.Sequence+1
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
	flush.Start(j.file, offset, slotBytes)
	j.Record = r
	return nil
}

// Commit writes the record for good. It fills both slots, so that no later torn
// write can bring back a claim that this change withdrew.
func (j *Journal) Commit(change func(*Record)) error {
	for _, step := range []func(*Record){change, func(*Record) {}} {
		if err := j.Advance(step); err != nil {
			return err
		}
		if err := flush.Data(j.file); err != nil {
			return err
		}
	}
	return nil
}
