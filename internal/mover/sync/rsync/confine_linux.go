package rsync

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/host/landlock"
)

func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// adoptOrphans makes the children of a killed rsync ours to wait for. A
// container's first process may be one that waits for none.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

const (
	readTree = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	execute  = unix.LANDLOCK_ACCESS_FS_EXECUTE
	devices  = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// confineThread stands behind rsync's own checks of what a peer sends.
func confineThread(program string, allowed access) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	rules := append(landlock.ToRun(self, program),
		landlock.Rule{Path: allowed.read, Rights: readTree},
		landlock.Rule{Path: allowed.write, Rights: landlock.All &^ (execute | devices)})
	return landlock.Ruleset{Handled: landlock.All, Allow: rules}.RestrictThread()
}
