// Package batches is the layout in which a receiver keeps what has left its
// target, and from which a restore reads. Every release keeps it.
//
// A batch is a directory that is named for when it was begun, and contains files under
// their old paths. The directories on the way have the owners and modes of those in the tree.
package batches

import (
	"strings"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// Dir is the receiver's own, from the root of the target.
	Dir = moverapi.StateDir + "/sync"
	// Trash is the directory in it whose batches expire, and Retained the one whose batches do not.
	Trash, Retained = "trash", "retained"

	layout        = "20060102T150405.000000000Z"
	scratchSuffix = "-scratch"
)

// Name is a batch's. A scratch one has an application's work files.
func Name(began time.Time, scratch bool) string {
	name := began.UTC().Format(layout)
	if scratch {
		return name + scratchSuffix
	}
	return name
}

// Parse is the inverse of Name. Other names are the user's.
func Parse(name string) (began time.Time, scratch, ok bool) {
	stamp, scratch := strings.CutSuffix(name, scratchSuffix)
	began, err := time.Parse(layout, stamp)
	return began, scratch, err == nil
}
