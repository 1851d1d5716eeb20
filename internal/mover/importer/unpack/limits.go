package unpack

// These apply to every format. The manual states them, and those beside each format.
const (
	maxLayers = 2

	// maxProgramWindow is the history that xz or zstd may keep, which is the most that either writes.
	maxProgramWindow = 2 << 30
	// maxWindow is the history that a library's decoder may keep: enough for xz -9 and zstd -21.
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
)

// A layer inside another may be maxInnerRatio times what it contains, and freeInnerBytes more.
var maxInnerRatio, freeInnerBytes int64 = 4, 8 << 20
