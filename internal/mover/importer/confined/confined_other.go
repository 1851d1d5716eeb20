//go:build !linux

package confined

import (
	"errors"
	"syscall"
)

func processAttributes() *syscall.SysProcAttr { return nil }

func confineThread(string, Command) error { return errors.ErrUnsupported }

func limitMemory(int, uint64) {}
