package unpack

import (
	"encoding/binary"
	"io"
)

var formatVDI = &format{
	name:     "vdi",
	suffixes: []string{".vdi"},
	detect:   func(head []byte) bool { return hasMagic(head, 64, "\x7f\x10\xda\xbe") },
	image:    qemuDriver{name: "vdi"}.format(checkVDIHeader),
}

func checkVDIHeader(head []byte) (int64, error) {
	const (
		typeAt, sizeAt = 76, 368
		dynamic, fixed = 1, 2
	)
	if len(head) < sectorBytes {
		return 0, damaged("vdi", io.ErrUnexpectedEOF)
	}
	if kind := binary.LittleEndian.Uint32(head[typeAt:]); kind != dynamic && kind != fixed {
		return 0, errNamesOthers("vdi", "is a snapshot, which needs its parent")
	}
	size := binary.LittleEndian.Uint64(head[sizeAt:])
	return int64(size), checkVirtualSize("vdi", size, 1)
}
