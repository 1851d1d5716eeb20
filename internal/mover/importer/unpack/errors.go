package unpack

import (
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Every error that the content causes wraps one of these. Any other comes from
// the disk or the context, and wraps that cause.
var (
	// ErrTooLarge means that the output does not fit the budget or the device.
	ErrTooLarge = errors.New("too large")
	// ErrBadArchive means that the content is damaged, cut short or unsafe.
	ErrBadArchive = errors.New("bad archive")
	// ErrUnsupported means that the content is past a limit or uses a feature that is not read.
	ErrUnsupported = errors.New("unsupported archive")
)

// damaged classifies an error from the reader of a format, unless a layer below already has.
func damaged(format string, err error) error {
	switch {
	case isContentError(err):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: the %s data is cut short, or has stray bytes at its end", ErrBadArchive, format)
	}
	return fmt.Errorf("%w: the %s data is damaged, or has stray bytes at its end: %w", ErrBadArchive, format, err)
}

func isContentError(err error) bool {
	return errors.Is(err, ErrBadArchive) || errors.Is(err, ErrUnsupported)
}

// unexpectedEOF is for a place where the data must go on.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// quote makes a name from an archive fit for a message.
func quote(name string) string {
	const most = 120
	if len(name) > most {
		return strconv.Quote(name[:most]) + "..."
	}
	return strconv.Quote(name)
}
