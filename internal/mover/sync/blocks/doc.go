// Package blocks keeps a block device, or an image file, a copy of another.
//
// A device is cut into chunks, and a chunk into pages. The receiver asks for the sums
// of the source's chunks. For each that differs it sends the sums of its own pages, and
// gets a patch with the pages that differ (fetch.go, serve.go, wire.go). Many requests
// are under way at once, so a round trip costs little, and their number bounds the memory.
//
// A device has no room for a second version, or for state. Both are in a directory: the
// patches go to a journal there, and reach the device only once the pass is complete
// and the guards have let it through (target.go, record.go, guard.go).
package blocks
