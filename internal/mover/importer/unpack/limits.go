package unpack

// docs/unpacking.md states these.
const (
	maxLayers = 2

	// maxWindow is the history that one decoder may keep: enough for xz -9 and zstd -21.
	maxWindow = 64 << 20
	// maxSecondWindow is for a decoder that runs beside one with maxWindow.
	maxSecondWindow = 8 << 20
	// heapLimit leaves room under 128 MiB for the program's own code.
	heapLimit = 88 << 20

	maxEntries     = 20_000_000
	maxPathBytes   = 4095
	maxNameBytes   = 255
	maxDepth       = 128
	minEntryCharge = 4096
	// The zeros after a tar are not charged to the budget up to freePadding, and
	// recordBytes more for each archive that it was concatenated from.
	freePadding = 1 << 20
	recordBytes = 20 * tarBlock

	// archive/tar takes 1 MiB each of pax records, long name, long link and sparse map.
	maxHeaderBytes      = 8 << 20
	headerBytesPerEntry = 64 << 10
	// A layer inside another may be maxInnerRatio times what it holds, and freeInnerBytes more.
	maxInnerRatio  = 4
	freeInnerBytes = 8 << 20

	maxVirtualSize = 64 << 40
	maxL1Entries   = 1 << 20
	minClusterBits = 9
	maxClusterBits = 21
)
