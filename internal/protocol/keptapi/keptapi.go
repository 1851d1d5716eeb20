// Package keptapi is what kubectl stow and `stow-mover kept` agree on, to list
// the files that a Sync has kept aside and to bring them back.
package keptapi

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// The mover's command and its subcommands.
const (
	Command      = "kept"
	ListCommand  = "list"
	ServeCommand = "serve"
	FetchCommand = "fetch"
)

// Their flags.
const (
	FlagPath       = "path"
	FlagBatch      = "batch"
	FlagTree       = "tree"
	FlagTo         = "to"
	FlagOverwrite  = "overwrite"
	FlagListen     = "listen"
	FlagTLSDir     = "tls-dir"
	FlagResultFile = "result-file"
)

// ServerName is in the one certificate that both ends of a transfer have, and trust.
const ServerName = "restore.kubestow.internal"

// File is one version of a file or a symlink that was kept.
type File struct {
	// Path is where it was in the tree.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Batch is the name of the directory that has it, and Time is when that was begun.
	Batch string    `json:"batch"`
	Time  time.Time `json:"time"`
	// Retained is set for one that does not expire, and Scratch for an application's work file.
	Retained bool `json:"retained,omitempty"`
	Scratch  bool `json:"scratch,omitempty"`
}

// Line is a line of a listing, in JSON. The last has no File.
type Line struct {
	File *File `json:"file,omitempty"`
	// Omitted counts the older files for which the listing had no room.
	Omitted int64 `json:"omitted,omitempty"`
}

// CleanPath reads a path from the root of a volume, which is ".".
func CleanPath(text string) (string, error) {
	cleaned := path.Clean("./" + text)
	if text == "" || slices.Contains(strings.Split(text, "/"), "..") || !fs.ValidPath(cleaned) || strings.ContainsRune(text, 0) || len(text) > 4095 {
		return "", fmt.Errorf("%.200q must be a path from the root of the volume, in UTF-8 and without \"..\"", text)
	}
	return cleaned, nil
}
