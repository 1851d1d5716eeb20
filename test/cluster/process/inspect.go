package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Name is the program's file name.
func (p *Process) Name() string { return filepath.Base(p.spec.Path) }

// Flag returns the value that the program was given as --name=value.
func (p *Process) Flag(name string) (value string) {
	for _, arg := range p.spec.Args {
		if given, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			value = given
		}
	}
	return value
}

// PeakResident is the most memory that the running program has had resident, in bytes. It needs Linux.
func (p *Process) PeakResident() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err == nil {
		var kibibytes int64
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		if _, err = fmt.Sscan(rest, &kibibytes); err == nil {
			return kibibytes << 10, nil
		}
	}
	return 0, fmt.Errorf("reading the peak memory of %s, which needs Linux: %w", p.Name(), err)
}

// OwnCPU is the processor time that this process has used.
func OwnCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
