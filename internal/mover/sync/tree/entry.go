package tree

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Kind is what a name is.
type Kind byte

// The kinds. Their values are part of the protocol.
const (
	Missing Kind = iota
	Directory
	Regular
	Other
)

const maxNameBytes = 1024

// Entry is a line of a listing. A listing starts with the root, and goes depth
// first with the names of a directory in the order of their bytes. An entry has
// only a name and a depth, so it cannot point outside the tree.
type Entry struct {
	// Depth is 0 for the root, which has no name.
	Depth int
	Name  string
	Kind  Kind
	// Whole means that the listing has everything in this directory.
	Whole bool
	// Written means that the content may have changed even if size and time have not.
	// Of a directory, it means that it may have been renamed.
	Written bool
	// Roots means that uid 0 owns it.
	Roots       bool
	Size, MTime int64
	// Inode is zero unless it is a file with other Links.
	Inode, Links uint64
	// Attributes are zero unless the receiver has asked for them.
	Attributes Attributes
}

const (
	kindBits   = 3
	wholeBit   = 4
	writtenBit = 8
	rootsBit   = 16
	// attributesBit says that they follow the name.
	attributesBit = 32
)

// Append encodes e after b.
func (e Entry) Append(b []byte) []byte {
	flags := uint64(e.Kind)
	if e.Whole {
		flags |= wholeBit
	}
	if e.Written {
		flags |= writtenBit
	}
	if e.Roots {
		flags |= rootsBit
	}
	a := e.Attributes
	if a != (Attributes{}) {
		flags |= attributesBit
	}
	for _, n := range [...]uint64{flags, uint64(e.Depth), uint64(e.Size), uint64(e.MTime), e.Inode, e.Links, uint64(len(e.Name))} {
		b = binary.AppendUvarint(b, n)
	}
	if b = append(b, e.Name...); flags&attributesBit != 0 {
		for _, n := range [...]uint64{uint64(a.Mode), uint64(a.UID), uint64(a.GID), a.Extra} {
			b = binary.AppendUvarint(b, n)
		}
	}
	return b
}

// readNumbers fills fields from the start of b.
func readNumbers(fields []uint64, b []byte) (rest []byte, err error) {
	for i := range fields {
		value, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, errors.New("an entry is cut short")
		}
		fields[i], b = value, b[n:]
	}
	return b, nil
}

// Decode reads the entry that b starts with.
func Decode(b []byte) (e Entry, rest []byte, err error) {
	var fields [7]uint64
	if b, err = readNumbers(fields[:], b); err != nil {
		return Entry{}, nil, err
	}
	flags, depth, length := fields[0], fields[1], fields[6]
	if depth > 1<<16 || length > maxNameBytes || length > uint64(len(b)) {
		return Entry{}, nil, errors.New("an entry's depth or name is out of range")
	}
	e = Entry{
		Depth: int(depth), Name: string(b[:length]), Kind: Kind(flags & kindBits), Whole: flags&wholeBit != 0, Written: flags&writtenBit != 0,
		Size: int64(fields[2]), MTime: int64(fields[3]), Inode: fields[4], Links: fields[5], Roots: flags&rootsBit != 0,
	}
	if (e.Name == "") != (depth == 0) || e.Name == "." || e.Name == ".." || strings.ContainsAny(e.Name, "/\x00") {
		return Entry{}, nil, fmt.Errorf("%.100q is not a file's name", e.Name)
	}
	if b = b[length:]; flags&attributesBit != 0 {
		b, err = readNumbers(fields[:4], b)
		e.Attributes = Attributes{Mode: uint32(fields[0]), UID: uint32(fields[1]), GID: uint32(fields[2]), Extra: fields[3]}
	}
	return e, b, err
}
