// Package version holds the release that the binaries were built from.
package version

// Version is set by the linker.
var Version = "unknown"
