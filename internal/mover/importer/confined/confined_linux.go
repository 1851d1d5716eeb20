package confined

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/host/landlock"
)

// With a group of its own, the program does not take a terminal's Ctrl-C for a failure before the mover has seen it.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func confineThread(program string, c Command) error {
	const (
		read  = unix.LANDLOCK_ACCESS_FS_READ_FILE
		write = read | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	)
	rules := landlock.ToRun(program)
	for file, rights := range map[*os.File]uint64{c.Input: read, c.Output: write} {
		if file != nil {
			// The file may have no other name.
			rules = append(rules, landlock.Rule{Path: fmt.Sprint("/proc/self/fd/", file.Fd()), Rights: rights})
		}
	}
	return landlock.Ruleset{Handled: landlock.All, Allow: rules}.RestrictThread()
}

// limitMemory follows the start, as Go cannot set a limit for a child alone.
// It fails only if the child has ended, or has a lower limit already.
func limitMemory(pid int, bytes uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil)
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
}
