//go:build !linux

package watch

import (
	"errors"
	"os"
)

// Watcher does not exist here: kqueue would need a descriptor for every file.
type Watcher struct{ queue }

var errUnsupported = errors.New("only Linux has inotify")

// New fails.
func New(int, func(string, bool) bool) (*Watcher, error) { return nil, errUnsupported }

// Add fails.
func (*Watcher) Add(*os.File, string) error { return errUnsupported }

// Sweep does nothing.
func (*Watcher) Sweep() {}

// Close does nothing.
func (*Watcher) Close() {}
