//go:build !linux

package agent

import "errors"

func restrictWrites(string) error { return errors.ErrUnsupported }
