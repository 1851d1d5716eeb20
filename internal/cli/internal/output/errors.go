package output

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// ErrInterrupted is the error of a command that Ctrl-C has ended.
var ErrInterrupted = errors.New("interrupted")

// A FailedCheck is the answer no, from a command that did its job.
type FailedCheck string

// The exit statuses.
const (
	StatusError  = 1
	StatusFailed = 2
)

// Report prints a command's error, if there is one, and returns the exit status.
func Report(errOut io.Writer, err error) int {
	if err == nil {
		return 0
	}
	prefix, status := "error:", StatusError
	if _, failed := errors.AsType[FailedCheck](err); failed {
		prefix, status = "failed:", StatusFailed
	}
	lines := strings.Split(err.Error(), "\n")
	for i := range lines {
		lines[i] = Printable(strings.ReplaceAll(lines[i], "\t", "  "))
	}
	_, _ = fmt.Fprintln(errOut, prefix, strings.Join(lines, "\n"))
	return status
}

// PrintNotes writes remarks that are no part of the result.
func PrintNotes(errOut io.Writer, notes []string) {
	for _, note := range notes {
		_, _ = fmt.Fprintln(errOut, "note:", Printable(note))
	}
}
