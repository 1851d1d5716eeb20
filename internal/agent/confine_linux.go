package agent

import (
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/host/landlock"
)

const (
	keeperRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_REFER | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	otherWrites = unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// restrictWrites leaves only dir writable, which may be empty.
func restrictWrites(dir string) error {
	rules := landlock.Ruleset{Handled: keeperRights | otherWrites}
	if dir != "" {
		// A missing directory would get no rights, and could not be written once it is there.
		if _, err := os.Stat(dir); err != nil {
			return err
		}
		rules.Allow = []landlock.Rule{{Path: dir, Rights: keeperRights}}
	}
	return rules.RestrictProcess()
}
