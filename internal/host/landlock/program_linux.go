package landlock

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// system is what it takes to load a program, and where it gets random numbers.
var system = []string{"/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store", "/dev/urandom"}

// ToRun are the rules without which programs do not start.
func ToRun(programs ...string) []Rule {
	const read, run = unix.LANDLOCK_ACCESS_FS_READ_FILE, unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	rules := []Rule{{Path: os.DevNull, Rights: read | unix.LANDLOCK_ACCESS_FS_WRITE_FILE}}
	for _, path := range system {
		rules = append(rules, Rule{Path: path, Rights: run})
	}
	for _, program := range programs {
		rules = append(rules, Rule{Path: program, Rights: run})
		// What is installed in PREFIX/bin has its libraries in PREFIX/lib.
		if dir := filepath.Dir(program); filepath.Base(dir) == "bin" {
			rules = append(rules, Rule{Path: filepath.Join(dir, "../lib"), Rights: run})
		}
	}
	return rules
}
