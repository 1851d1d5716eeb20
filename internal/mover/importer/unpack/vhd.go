package unpack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Every vhd ends with a footer, and a dynamic one starts with a copy of it.
var formatVHD = &format{
	name:     "vhd",
	suffixes: []string{".vhd", ".vpc"},
	detect:   startsWith(vhdMagic),
	image:    qemuDriver{name: "vpc"}.format(checkVHDHeader),
}

// A fixed vhd is a raw disk and the footer, so its first bytes do not give it away.
var formatFixedVHD = &format{name: "fixed vhd", suffixes: formatVHD.suffixes}

const (
	vhdMagic       = "conectix"
	vhdFooterBytes = 512
	vhdSizeAt      = 48
	vhdTypeAt      = 60

	vhdFixed   = 2
	vhdDynamic = 3
)

// checkVHDHeader leaves the size to qemu-img, which knows whose images go by their geometry.
func checkVHDHeader(head []byte) (int64, error) {
	if len(head) < vhdFooterBytes {
		return 0, damaged("vhd", io.ErrUnexpectedEOF)
	}
	// qemu-img would take a differencing disk for a dynamic one, with zeros for the parent's data.
	if binary.BigEndian.Uint32(head[vhdTypeAt:]) != vhdDynamic {
		return 0, errNamesOthers("vhd", "is not a dynamic or fixed disk, so it needs a parent")
	}
	return 0, nil
}

// EndsAsVHD reports that a file which looks plain from its start is a fixed vhd.
func EndsAsVHD(src io.ReaderAt, size int64) bool {
	footer := make([]byte, vhdFooterBytes)
	n, _ := src.ReadAt(footer, max(size-vhdFooterBytes, 0)) // What cannot be read is no footer.
	return isFixedVHDFooter(footer[:n], size-vhdFooterBytes)
}

// isFixedVHDFooter checks the size too, since a raw disk may once have had a vhd written to it.
func isFixedVHDFooter(footer []byte, diskBytes int64) bool {
	return len(footer) == vhdFooterBytes && hasMagic(footer, 0, vhdMagic) &&
		binary.BigEndian.Uint32(footer[vhdTypeAt:]) == vhdFixed && binary.BigEndian.Uint64(footer[vhdSizeAt:]) == uint64(diskBytes)
}

// A fixedVHD reads the disk, and stays a footer's length behind its input.
type fixedVHD struct {
	in    *bufio.Reader
	given int64
}

func (v *fixedVHD) Read(p []byte) (int, error) {
	ahead, err := v.in.Peek(min(len(p)+vhdFooterBytes, v.in.Size()))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case len(ahead) > vhdFooterBytes:
		n, err := v.in.Read(p[:len(ahead)-vhdFooterBytes])
		v.given += int64(n)
		return n, err
	case isFixedVHDFooter(ahead, v.given):
		return 0, io.EOF
	}
	return 0, fmt.Errorf("%w: the vhd image lacks its footer, so it is cut short or a raw disk; for a raw disk, turn unpacking off", ErrBadArchive)
}
