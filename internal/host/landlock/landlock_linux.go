package landlock

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// All is every right to files that a Ruleset can take away.
const All = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1

// Ruleset denies the Handled rights everywhere, but for what Allow grants below each path.
type Ruleset struct {
	Handled uint64
	// Allow may name paths that do not exist, which get nothing.
	Allow []Rule
}

// Rule grants rights to a file, or to all that is below a directory.
type Rule struct {
	Path   string
	Rights uint64
}

// RestrictThread binds the calling thread, which must be locked, and the programs that it starts.
func (r Ruleset) RestrictThread() error { return r.restrict(syscall.Syscall6) }

// RestrictProcess binds all threads. It fails in a binary that uses cgo.
func (r Ruleset) RestrictProcess() error { return r.restrict(syscall.AllThreadsSyscall6) }

func (r Ruleset) restrict(call func(trap, a1, a2, a3, a4, a5, a6 uintptr) (uintptr, uintptr, syscall.Errno)) error {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0:
		return fmt.Errorf("the kernel offers no Landlock: %w", errno)
	case abi < 2 && len(r.Allow) > 0:
		return errors.New("before Linux 5.19, Landlock forbids moving a file between directories")
	case abi < 2:
		r.Handled &^= unix.LANDLOCK_ACCESS_FS_REFER | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	case abi < 3:
		r.Handled &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: r.Handled}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer func() { _ = unix.Close(int(ruleset)) }()
	for _, rule := range r.Allow {
		if err := allow(ruleset, rule.Path, rule.Rights&r.Handled); err != nil {
			return err
		}
	}
	if _, _, errno := call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	if _, _, errno := call(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return &os.PathError{Op: "landlock_add_rule", Path: path, Err: errno}
	}
	return nil
}
