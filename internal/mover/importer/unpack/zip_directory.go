package unpack

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// archive/zip keeps a whole directory in memory, which for a million images is
// several times what a mover may use. So it is shown the zip again and again,
// each time with only a part of the directory.

const (
	zipBatchBytes = 256 << 10

	zipEndMagic       = "PK\x05\x06"
	zip64EndMagic     = "PK\x06\x06"
	zip64LocatorMagic = "PK\x06\x07"
)

// The records at the end of a zip, last first.
type (
	zipEnd struct {
		Magic                [4]byte
		Disk, DirectoryDisk  uint16
		EntriesHere, Entries uint16
		Size, Start          uint32
		CommentLength        uint16
	}
	zip64Locator struct {
		Magic [4]byte
		Disk  uint32
		EndAt uint64
		Disks uint32
	}
	zip64End struct {
		Magic                [4]byte
		RestLength           uint64
		MadeBy, Needs        uint16
		Disk, DirectoryDisk  uint32
		EntriesHere, Entries uint64
		Size, Start          uint64
	}
)

// A zipDirectory is the list of a zip's entries, whose data lies before start.
type zipDirectory struct {
	file    io.ReaderAt
	start   int64
	records *bufio.Reader
	// left is how many bytes of records are unread, and entries how many records the end announces for them.
	left    int64
	entries uint64
}

func findZipDirectory(file io.ReaderAt, size int64) (*zipDirectory, error) {
	tail := make([]byte, min(size, int64(binary.Size(zipEnd{}))+math.MaxUint16))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	found := bytes.LastIndex(tail, []byte(zipEndMagic))
	if found < 0 {
		return nil, io.ErrUnexpectedEOF
	}
	at := size - int64(len(tail)-found)
	var short zipEnd
	if err := readRecord(file, at, &short); err != nil {
		return nil, err
	}
	end := zip64End{Disk: uint32(short.Disk), Entries: uint64(short.Entries), Size: uint64(short.Size), Start: uint64(short.Start)}
	var locator zip64Locator
	if readRecord(file, at-int64(binary.Size(locator)), &locator) == nil && string(locator.Magic[:]) == zip64LocatorMagic {
		at = int64(locator.EndAt)
		if err := readRecord(file, at, &end); err != nil {
			return nil, err
		}
	}
	switch {
	case end.Disk != 0:
		return nil, fmt.Errorf("%w: it is one part of a split zip; join the parts with zip -s 0", ErrUnsupported)
	case end.Start > uint64(at) || end.Size != uint64(at)-end.Start, end.Size == 0 && (end.Start != 0 || end.Entries != 0):
		return nil, errors.New("its directory is not where its end says")
	}
	start, left := int64(end.Start), int64(end.Size)
	return &zipDirectory{file: file, start: start, records: bufio.NewReader(io.NewSectionReader(file, start, left)), left: left, entries: end.Entries}, nil
}

func readRecord(file io.ReaderAt, at int64, record any) error {
	if at < 0 {
		return io.ErrUnexpectedEOF
	}
	return binary.Read(io.NewSectionReader(file, at, int64(binary.Size(record))), binary.LittleEndian, record)
}

func (d *zipDirectory) more() bool { return d.left > 0 }

// next returns a reader of the next entries.
func (d *zipDirectory) next() (*zip.Reader, error) {
	// A record's fixed part has the lengths of the name, the extra fields and the comment, which follow it.
	const fixedBytes, lengthsAt = 46, 28
	var batch bytes.Buffer
	var count uint64
	for ; d.more() && batch.Len() < zipBatchBytes; count++ {
		fixed, err := d.records.Peek(fixedBytes)
		if err != nil {
			return nil, err
		}
		length := int64(fixedBytes)
		for i := range 3 {
			length += int64(binary.LittleEndian.Uint16(fixed[lengthsAt+2*i:]))
		}
		if _, err := io.CopyN(&batch, d.records, length); err != nil {
			return nil, err
		}
		d.left -= length
	}
	// Without zip64, some writers let the count wrap around.
	if d.entries -= count; !d.more() && uint16(d.entries) != 0 {
		return nil, errors.New("its directory has another number of entries than its end says")
	}
	view := zipView{file: d.file, start: d.start, rest: appendZipEnd(batch.Bytes(), uint64(d.start), count)}
	r, err := zip.NewReader(view, view.start+int64(len(view.rest)))
	if errors.Is(err, zip.ErrInsecurePath) {
		err = nil // splitName judges each name.
	}
	return r, err
}

// appendZipEnd ends a directory of count records that lies at start.
func appendZipEnd(directory []byte, start, count uint64) []byte {
	const restLength = 44
	size := uint64(len(directory))
	for _, record := range []any{
		zip64End{Magic: [4]byte([]byte(zip64EndMagic)), RestLength: restLength, EntriesHere: count, Entries: count, Size: size, Start: start},
		zip64Locator{Magic: [4]byte([]byte(zip64LocatorMagic)), EndAt: start + size, Disks: 1},
		zipEnd{Magic: [4]byte([]byte(zipEndMagic)), EntriesHere: math.MaxUint16, Entries: math.MaxUint16, Size: math.MaxUint32, Start: math.MaxUint32},
	} {
		directory, _ = binary.Append(directory, binary.LittleEndian, record) // Their sizes are fixed.
	}
	return directory
}

// A zipView is a file up to start, and then rest.
type zipView struct {
	file  io.ReaderAt
	start int64
	rest  []byte
}

func (v zipView) ReadAt(p []byte, off int64) (n int, err error) {
	if off < 0 {
		return 0, zip.ErrFormat
	}
	if off < v.start {
		if n, err = v.file.ReadAt(p[:min(int64(len(p)), v.start-off)], off); err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(v.rest).ReadAt(p[n:], off+int64(n)-v.start)
	return n + more, err
}
