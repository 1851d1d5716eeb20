package unpack

// These apply to every format. The manual states them, and those beside each format.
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
	// A layer inside another may be maxInnerRatio times what it contains, and freeInnerBytes more.
	maxInnerRatio  = 4
	freeInnerBytes = 8 << 20
)
