//go:build !linux

package rsync

import (
	"errors"
	"syscall"
)

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func confineThread(string, access) error { return errors.New("only Linux has Landlock") }

func adoptOrphans() error { return nil }
