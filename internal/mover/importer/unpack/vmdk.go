package unpack

import (
	"bytes"
	"encoding/binary"
	"io"
	"regexp"
)

var formatVMDK = &format{
	name:     "vmdk",
	suffixes: []string{".vmdk"},
	detect: func(head []byte) bool {
		return startsWith(vmdkSparse, vmdkDelta, vmdkSESparse, "# Disk DescriptorFile")(head) || isText(head) && vmdkDescriptor.Match(head)
	},
	image: qemuDriver{name: "vmdk"}.format(checkVMDKHeader),
}

const (
	vmdkSparse = "KDMV"
	// ESXi's snapshots have one of these two.
	vmdkDelta    = "COWD\x01\x00\x00\x00"
	vmdkSESparse = "\xbe\xba\xfe\xca\x00\x00\x00\x00"

	vmdkCapacityAt = 12
	// qemu-img looks for a parent in the 20 sectors after the header, wherever the header says that the descriptor is.
	vmdkDescriptorEnd = 21 * sectorBytes
)

var (
	vmdkDescriptor = regexp.MustCompile(`\A(#.*\n|\s)*version=\d\s(?s:.*)createType=`)
	vmdkWhole      = regexp.MustCompile(`(?m)^createType *= *"(monolithicSparse|streamOptimized)"`)
	vmdkNoParent   = regexp.MustCompile(`(?mi)^parentCID *= *ffffffff`)
)

// checkVMDKHeader admits the two kinds of vmdk that are one file.
func checkVMDKHeader(head []byte) (int64, error) {
	switch {
	case startsWith(vmdkDelta, vmdkSESparse)(head):
		return 0, errNamesOthers("vmdk", "is a snapshot, which needs its parent")
	case !hasMagic(head, 0, vmdkSparse):
		return 0, errNamesOthers("vmdk", "is a descriptor, whose extents are other files")
	case len(head) < vmdkDescriptorEnd:
		return 0, damaged("vmdk", io.ErrUnexpectedEOF)
	}
	sectors := binary.LittleEndian.Uint64(head[vmdkCapacityAt:])
	descriptor := head[sectorBytes:vmdkDescriptorEnd]
	switch {
	case sectors == 0:
		// With no capacity of its own, qemu-img would open the extents that the descriptor names.
		return 0, errNamesOthers("vmdk", "has its extents in other files")
	case !vmdkWhole.Match(descriptor):
		return 0, errNamesOthers("vmdk", "is one extent of a disk that has other files")
	case bytes.Contains(descriptor, []byte("parentFileNameHint")), !vmdkNoParent.Match(descriptor):
		return 0, errNamesOthers("vmdk", "has a parent as its backing file")
	}
	return int64(sectors) * sectorBytes, checkVirtualSize("vmdk", sectors, sectorBytes)
}
