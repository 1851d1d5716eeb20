package tree

import (
	"os"
	"path/filepath"
	"strings"
)

// Abs leaves ".." in place. filepath.Abs would cancel it against a symlink, of
// which $PWD may contain one, and so name another directory than the kernel does.
func Abs(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	return strings.TrimSuffix(dir, "/") + "/" + path, err
}

// Resolve returns a clean, absolute path without symlinks. It need not exist yet.
func Resolve(path string) (string, error) {
	path, err := Abs(path)
	resolved := "/"
	for name := range strings.SplitSeq(path, "/") {
		resolved = filepath.Join(resolved, name)
		// Whoever uses the path meets any error again.
		if real, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = real
		}
	}
	return resolved, err
}

// Join appends a name to a relative path. The root's is empty.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Split is the inverse of Join.
func Split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}
